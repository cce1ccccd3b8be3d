"""What /predict answers, as OpenAPI describes it."""

from typing import Any, get_args

from isogloss.model.prediction import Status


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


NUMBER, TEXT = {"type": "number"}, {"type": ["string", "null"]}
LABEL = _object(label=TEXT, probabilities={"type": "object", "additionalProperties": NUMBER})
SITE = _object(site=TEXT, latitude=NUMBER, longitude=NUMBER, probability=NUMBER)
PLACE = _object(
    latitude=NUMBER,
    longitude=NUMBER,
    region=_object(coverage=NUMBER, area_km2=NUMBER, edge_density=NUMBER),
    sites={"type": "array", "items": SITE},
)
PREDICTION = _object(
    path=TEXT,
    status={"enum": list(get_args(Status.__value__))},
    speech_s=NUMBER,
    message=TEXT,
    dialect={"anyOf": [LABEL, {"type": "null"}]},
    coordinates={"anyOf": [PLACE, {"type": "null"}]},
) | {"required": ["path", "status", "speech_s"]}
REFUSALS = {
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is foreign.",
    408: "The upload stalled.",
    413: "The upload is too large, or the recording too long.",
    422: "The upload is no audio, or a field is wrong.",
    503: "The queue is full.",
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": (
            "Each of the model's targets has a key, which is null unless the status is ok."
        ),
        "content": {"application/json": {"schema": PREDICTION}},
    },
    **{status: {"description": f"{why} `detail` says more."} for status, why in REFUSALS.items()},
}
