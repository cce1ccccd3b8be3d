"""Teaches a recogniser a corpus's speech, or a smaller one what it knows."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from isogloss.asr.ctc import LONGEST_S
from isogloss.asr.folders import convert, require_recogniser
from isogloss.asr.pseudo_labels import pseudo_labelled
from isogloss.asr.transcriber import Transcriber
from isogloss.audio.silero import silero_vad
from isogloss.base import hub
from isogloss.base.arrays import Array
from isogloss.base.cache import cache_key
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.devices import choose_device
from isogloss.base.errors import Finding, InputError, needs_extra
from isogloss.base.files import PathLike, require_replaceable, whole_folder, write_json
from isogloss.base.progress import tell
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.splits import draw_groups
from isogloss.evaluation.error_rates import Tuned
from isogloss.evaluation.sides import join_corpora
from isogloss.features.cache import ClipCache
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.feature_set import FeatureSet, features_of
from isogloss.recipe.settings import DEFAULT_RECOGNISER, Epoch, Recognition, Training
from isogloss.tasks.word_errors import judge, transcribed

if TYPE_CHECKING:
    from isogloss.asr.students import Student

KIND = "recogniser"
DEFAULTS = {"batch": 8, "warm_up": 0.1, "patience": 3}


def finetune(
    corpus: Corpus | Source,
    out: PathLike,
    recogniser: PathLike = DEFAULT_RECOGNISER,
    *,
    language: str | None = None,
    layers: int | None = None,
    test: Corpus | Source | None = None,
    keep_case: bool = False,
    seed: int = 0,
    device: str = "auto",
    **training: Any,
) -> Tuned:
    """Write a recogniser to `out`, and measure it before and after on unheard speakers.

    With `layers`, it is distilled into so many, and its own words serve where `text` is missing.
    The other keywords are a recipe's `training`.
    """
    checkpoint, device = Checkpoint(os.fspath(recogniser)), choose_device(device)
    require_replaceable(Path(out), KIND)
    sides = [as_corpus(side) for side in (corpus, test) if side is not None]
    if layers:
        with needs_extra("Fine-tuning", "neural"):
            import torch  # noqa: F401  (its lack must show before hours of transcribing)
        teacher = Recognition((checkpoint.name,), language=language)
        sides = [pseudo_labelled(side, teacher, device) for side in sides]
    corpus, *tests = map(transcribed, sides)
    is_test = np.zeros(len(corpus), bool)
    if tests:
        corpus, is_test = join_corpora(corpus, tests[0], [])
    student = _student(checkpoint, corpus, language, layers, keep_case, seed)
    try:
        settings = msgspec.convert(
            DEFAULTS | {"learning_rate": student.learning_rate} | training, Training
        )
    except msgspec.ValidationError as error:
        raise InputError(f"A setting of the training is wrong: {error}.") from error
    student.freeze(settings.frozen_layers)

    extractor = FeatureExtractor(silero_vad(), LONGEST_S, keeps_samples=True)
    with features_of(corpus, ClipCache(extractor), ()) as features:
        is_test, held_out = _sides(features, is_test, settings.held_out, seed)
        rows, unfit = _teachable(features, student, features.usable & ~is_test)
        findings = [*corpus.findings, *tell([*features.findings(), *unfit])]
        if held_out[rows].all() or not held_out[rows].any():
            raise InputError("Too few speakers have clips that can be learned. Add short clips.")
        identity = repr((checkpoint.name, hub.version(checkpoint.name), layers))
        epochs = _teach(student, features, rows, held_out, identity, settings, seed, device)

    tested = corpus.select(is_test)
    with whole_folder(Path(out), KIND) as draft:
        student.save(draft)
        versions = {"after": (str(draft), False), "after, in int8": (str(draft), True)}
        if checkpoint.model_type == "whisper" or "lm_head.weight" in checkpoint:
            versions = {"before": (checkpoint.name, False)} | versions
        measured = {n: _measure(*v, tested, language, keep_case) for n, v in versions.items()}
        speakers = tested.table["speaker"].nunique()
        tuned = Tuned(checkpoint.name, settings, len(rows), speakers, epochs, measured, findings)
        _write(tuned, draft)
    return tuned


def _student(
    checkpoint: Checkpoint,
    corpus: Corpus,
    language: str | None,
    layers: int | None,
    keep_case: bool,
    seed: int,
) -> Student:
    with needs_extra("Fine-tuning", "neural"):
        import torch

        from isogloss.asr.students import CtcStudent, WhisperStudent
    require_recogniser(checkpoint)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        student = (
            WhisperStudent(checkpoint, language)
            if checkpoint.model_type == "whisper"
            else CtcStudent(checkpoint, list(corpus.table["text"]), keep_case)
        )
    if layers:
        student.shrink(layers)
    return student


def _sides(features: FeatureSet, is_test: Array, share: float, seed: int) -> tuple[Array, Array]:
    """The rows that judge the result, and those that decide when to stop."""
    groups, rng = features.groups("speaker"), np.random.default_rng(seed)

    def draw(taken: Array) -> Array:
        free = groups[features.usable & ~np.isin(groups, groups[taken])]
        if len(np.unique(free)) < 2:
            raise InputError(
                "Fine-tuning holds out speakers to stop and to test. Give three or more."
            )
        return np.isin(groups, draw_groups(free, 0 * free, share, rng))

    is_test = is_test if is_test.any() else draw(is_test)
    return is_test, draw(is_test)


def _teachable(features: FeatureSet, student: Student, rows: Array) -> tuple[Array, list[Finding]]:
    """Nothing is cut to fit, since the text would no longer match the speech."""
    table, kept, findings = features.table, [], []
    for row in np.flatnonzero(rows).tolist():
        entry, count = features.entries[row], len(student.labels(table["text"].iat[row]))
        most, cause = student.most_labels(entry.inspection.speech_s), ""
        if entry.windows > 1:
            cause = f"it has more than {LONGEST_S} s of speech"
        elif count > most:
            cause = f"its text has {count:,} tokens, and the model takes {most:,}"
        else:
            kept.append(row)
        if cause:
            message = f"{table[ORIGIN].iat[row]} is left out: {cause}. Split it into shorter clips."
            findings.append(Finding("too-long", message))
    return np.array(kept, int), findings


def _teach(
    student: Student,
    features: FeatureSet,
    rows: Array,
    held_out: Array,
    identity: str,
    settings: Training,
    seed: int,
    device: str,
) -> list[Epoch]:
    from isogloss.neural.loop import TrainingData, fit

    labels = [student.labels(text) for text in features.table["text"].iloc[rows]]
    entries = [features.entries[row] for row in rows]

    def load(numbers: Array, _: object) -> Any:
        waves = [np.array(one.samples, np.float32) for one in features.windows_of(rows[numbers])]
        return student.collate(waves, [labels[number] for number in numbers])

    facts = identity, [entry.key for entry in entries], labels, held_out[rows].tolist()
    lengths = np.array([entry.inspection.speech_s for entry in entries])
    data = TrainingData(lengths, held_out[rows], load, cache_key(facts))
    return fit(student, data, settings, seed, device)


def _measure(
    name: str, int8: bool, corpus: Corpus, language: str | None, keep_case: bool
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        convert(name, int8, Path(scratch))
        size = sum(path.stat().st_size for path in Path(scratch).iterdir())
        transcriber = Transcriber(
            Recognition((name,), language=language, int8=int8), [Path(scratch)]
        )
    by = [column for column in ["dialect"] if column in corpus.table]
    return {
        "megabytes": size / 1e6,
        **judge(transcriber, corpus, by, keep_case=keep_case).systems[name],
    }


def _write(tuned: Tuned, folder: Path) -> None:
    from isogloss.report.recognition import render_tuning

    write_json(tuned, folder / "results.json")
    (folder / "report.html").write_text(render_tuning(tuned), "utf-8")
