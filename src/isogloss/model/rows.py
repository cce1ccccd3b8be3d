"""A prediction as a row of a table."""

from typing import Any

from isogloss.heads.places import Place
from isogloss.heads.whereabouts import whereabouts
from isogloss.model.model import Model
from isogloss.model.prediction import Prediction


def as_row(model: Model, prediction: Prediction, suffix: str = "") -> dict[str, Any]:
    """For a table, with None where there is no answer. The answers' names end in `suffix`."""
    row: dict[str, Any] = {"status": prediction.status}
    for target, classes in model.labels.items():
        label = prediction[target]
        chances = label.probabilities if label else {}
        row[target + suffix] = label and label.label
        row[f"{target}_confidence"] = max(chances.values(), default=None)
        row |= {f"{target}_p_{name}": chances.get(name) for name in classes}
    if model.places:
        place = next((a for a in prediction.answers.values() if isinstance(a, Place)), None)
        row |= {axis + suffix: place and getattr(place, axis) for axis in ("latitude", "longitude")}
        row["place" + suffix] = place and whereabouts(place)
        row["region_km2"] = place and round(place.region.area_km2)
    notes = " ".join(filter(None, [prediction.message, *prediction.caveats]))
    row |= {
        "familiarity": prediction.familiarity,
        "speech_s": prediction.speech_s,
        "message": notes,
    }
    return {k: round(v, 6) if isinstance(v, float) else v for k, v in row.items()}
