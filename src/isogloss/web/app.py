"""The routes: a page for people, and /predict for programs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

import anyio
import msgspec
from fastapi import FastAPI, File, Form, HTTPException, Query, Request, UploadFile
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from isogloss.audio.clip import AudioError, Samples
from isogloss.audio.decode import TooLong, read_stream
from isogloss.audio.inspection import Inspection
from isogloss.base.errors import InputError
from isogloss.base.threads import CORES
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.model.model import Model
from isogloss.model.prediction import Prediction
from isogloss.web.guard import Guard
from isogloss.web.page import Page
from isogloss.web.schema import RESPONSES

LONGEST_S = 3600
MOST_LETTERS = 100_000
NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)

Audio = Annotated[UploadFile | None, File(description="A recording of up to 200 MB and an hour.")]
Text = Annotated[str | None, Form(max_length=MOST_LETTERS, description="For a model of text.")]


def create_app(
    model: Model, name: str, token: str | None = None, loopback: str | None = "127.0.0.1"
) -> FastAPI:
    # FastAPI's own pages for the description load scripts from the network.
    app = FastAPI(
        title="isogloss",
        version=version("isogloss"),
        docs_url=None,
        redoc_url=None,
        telemetry=NO_TELEMETRY,
    )
    app.add_middleware(Guard, token=token, loopback=loopback)
    page, cores = Page(model, name), anyio.CapacityLimiter(CORES)

    async def work[Result](
        job: Callable[[Samples | str], Result], audio: UploadFile | None, text: str | None
    ) -> Result:
        def run() -> Result:
            if (audio is None) == (text is None):
                raise InputError("Send one file in the field `audio`, or else one `text`.")
            return job(read_stream(audio.file, LONGEST_S) if audio else str(text))

        return await anyio.to_thread.run_sync(run, limiter=cores)

    @app.exception_handler(InputError)
    def refuse(_: Request, error: InputError) -> JSONResponse:
        detail = (
            f"The recording cannot be used: {error}"
            if isinstance(error, AudioError)
            else str(error)
        )
        return JSONResponse({"detail": detail}, 413 if isinstance(error, TooLong) else 422)

    @app.post("/predict", responses=RESPONSES)
    async def predict(
        audio: Audio = None,
        text: Text = None,
        min_confidence: Annotated[float, Query(ge=0, le=1)] = 0.0,
        min_familiarity: Annotated[float, Query(ge=0, le=1)] = MIN_FAMILIARITY,
    ) -> JSONResponse:
        """What `isogloss predict --json` prints. The upload is not kept."""

        def answer(given: Samples | str) -> Prediction:
            least: Any = {"min_confidence": min_confidence, "min_familiarity": min_familiarity}
            if isinstance(given, str):
                return model.predict_text(given, **least)
            return model.predict(given.values[:, 0], given.rate, **least)

        path, status, more = audio.filename if audio else None, 200, {}
        try:
            prediction = replace(await work(answer, audio, text), path=path)
        except AudioError as error:
            prediction, more = model.abstain(path, Inspection.failed(error)), {"detail": str(error)}
            status = 413 if isinstance(error, TooLong) else 422
        return JSONResponse(model.as_json(prediction) | more, status)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It answers at once, also while the queue is full."""
        return {"status": "ok"}

    @app.get("/model")
    async def about() -> dict[str, Any]:
        """The varieties that the model knows, and its held-out scores."""
        return {"labels": model.labels, "targets": msgspec.to_builtins(model.card.targets)}

    @app.get("/", include_in_schema=False)
    async def shell() -> HTMLResponse:
        return HTMLResponse(page.shell)

    @app.get("/page/about", include_in_schema=False)
    async def page_about() -> HTMLResponse:
        return HTMLResponse(page.about)

    @app.get("/page/sample", include_in_schema=False)
    async def page_sample(name: str) -> FileResponse:
        if name not in page.samples:
            raise HTTPException(404, "There is no such sample.")
        return FileResponse(page.samples[name])

    @app.post("/page/answer", include_in_schema=False)
    async def page_answer(
        audio: Audio = None, text: Text = None, anyway: bool = False, words: bool = False
    ) -> JSONResponse:
        job = partial(page.answer, min_familiarity=0 if anyway else MIN_FAMILIARITY, words=words)
        return JSONResponse(await work(job, audio, text))

    return app
