"""The commands that score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import isogloss
from isogloss.cli.options import (
    Adapt,
    Cluster,
    CorpusPath,
    Device,
    EncoderName,
    Json,
    Port,
    Reading,
    RecipeName,
    Seed,
    Targets,
    reads_corpus,
)
from isogloss.cli.output import print_evaluation, print_json, print_prediction, remark, say


@reads_corpus
def evaluate(
    reading: Reading,
    corpus: CorpusPath,
    test: Annotated[Path | None, Option(metavar="CORPUS", help="Score on this corpus.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the report and the tables here.")
    ] = None,
    targets: Targets = None,
    split: Annotated[
        str | None,
        Option(
            metavar="site|speaker|random|COLUMN",
            help="What is held out. Default: sites if there are enough, else speakers.",
        ),
    ] = None,
    folds: Annotated[int, Option(min=2, help="Folds of cross-validation.")] = 10,
    seeds: Annotated[int, Option(min=1, help="Repeat with this many seeds.")] = 1,
    monte_carlo: Annotated[
        int,
        Option(
            min=0,
            metavar="RUNS",
            help="In place of folds, test a random tenth of the speakers this often; 250 is usual.",
        ),
    ] = 0,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Also score by this column. Repeatable.")
    ] = None,
    curves: Annotated[
        list[str] | None,
        Option(
            "--curve",
            metavar="speakers|seconds|noise|all",
            help="Also score along this curve. Repeatable.",
        ),
    ] = None,
    with_audio: Annotated[
        bool, Option("--with-audio", help="Let the report play the speakers with the worst errors.")
    ] = False,
    recipe: RecipeName = None,
    encoder: EncoderName = None,
    adapt: Adapt = False,
    seed: Seed = None,
    device: Device = "auto",
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Score a recipe on speakers that it has not heard."""
    evaluation = isogloss.evaluate(
        reading.read(corpus),
        recipe,
        test=None if test is None else reading.read(test),
        targets=targets,
        split=split,
        folds=folds,
        seeds=seeds,
        monte_carlo=monte_carlo,
        by=by or (),
        curves=curves or (),
        encoder=encoder,
        adapt=adapt,
        seed=seed,
        device=device,
        cluster=cluster,
        out=out,
        with_audio=with_audio,
    )
    if json:
        print_json(evaluation.to_dict())
    else:
        print_evaluation(evaluation)
    if out:
        remark(f"The report is {out / 'report.html'}")


def compare(
    folders: Annotated[
        list[Path], Argument(metavar="DIR DIR...", help="Folders that evaluate --out wrote.")
    ],
    json: Json = False,
) -> None:
    """Is one evaluation really better than another? Each is tested against the first."""
    from isogloss.evaluation.verdicts import comparison_verdict

    if len(folders) < 2:
        raise BadParameter("Name two evaluations or more.")
    comparisons = isogloss.compare(*folders, other_tests=json)
    if json:
        return print_json({"comparisons": comparisons})
    return say("\n".join(map(comparison_verdict, comparisons)))


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the model and the report go.")] = Path(
        "isogloss-demo"
    ),
    serve: Annotated[bool, Option("--serve", help="Then open its model as a page.")] = False,
    port: Port = 8000,
    json: Json = False,
) -> None:
    """Do the whole job on a small bundled corpus of synthetic English accents."""
    from isogloss.tasks.demo import run_demo

    if serve:
        from isogloss.web.server import require_web

        require_web()
    remark("The demo's voices are synthetic (espeak-ng), and far easier than real speech.")
    evaluation, predictions = run_demo(out)
    if json:
        print_json(
            {
                "synthetic": True,
                **evaluation.to_dict(),
                "predictions": [p.to_dict() for p in predictions],
            }
        )
    else:
        print_evaluation(evaluation)
        say("\nSynthetic speakers that the saved model has not heard:")
        for prediction in predictions:
            print_prediction(prediction)
    remark(
        f"\nThe model is {out / 'model'}. Open the report: "
        f"{(out / 'evaluation/report.html').resolve()}"
    )
    if serve:
        isogloss.serve(out / "model", port=port)
