"""Labels a whole archive: a row of answers for each row or file that is given."""

import json
import os
import pickle
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched, groupby, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip, parse_channel
from isogloss.base.cache import cache_folder, cache_key
from isogloss.base.cluster import connect, on_cluster, unreadable_there
from isogloss.base.files import PathLike, Paths
from isogloss.base.names import as_list
from isogloss.base.progress import tell, track
from isogloss.base.threads import as_worker, parallel
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.given import Given
from isogloss.corpus.items import with_informants
from isogloss.corpus.layouts import audio_files, is_corpus
from isogloss.corpus.options import FAULT
from isogloss.corpus.reading import read_corpus
from isogloss.diarization.cleaning import cleaned_alike
from isogloss.features.cluster import TASK_CLIPS, absolute
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.model.model import TOGETHER, Model, load
from isogloss.model.prediction import Prediction, PredictOptions, Prior
from isogloss.model.rows import as_row
from isogloss.tasks.answer_files import Row, require_new_file, write_rows

SUFFIX = "_predicted"


class Asked(NamedTuple):
    corpus: Corpus
    row: int
    key: str  # changes when its audio or its text does


def save_predictions(
    model: Model | PathLike,
    audio: Given,
    out: PathLike,
    *,
    channel: int | str | None = None,
    prior: Prior | None = None,
    min_confidence: float = 0.0,
    min_familiarity: float = MIN_FAMILIARITY,
    interviewers: Paths = (),
    cluster: str | None = None,
) -> Counter[str]:
    """Write a table with each row's own columns and its answers, and count the statuses.

    Each answer is noted in the cache as it comes, so a run that was killed goes on from there.
    """
    require_new_file(out := Path(out))
    model = model if isinstance(model, Model) else load(model)
    options = PredictOptions.of(model.labels, prior, min_confidence, min_familiarity)
    given = list(_corpora(audio, channel))
    given = list(map(with_informants, given)) if model.card.items else given
    parts = list(map(model.as_learned, given))
    tell([finding for part in parts for finding in part.remarks])
    weights = [head.offsets.tobytes() for head in model.heads.values()]
    job = cache_key((model.card, weights, options, as_list(interviewers), out.resolve()))
    with (path := cache_folder("answers") / job[:32]).open("a+b") as journal:
        places = _noted(journal)
        keys, failed = [_keys(model, part) for part in parts], dict[str, Row]()
        left = [
            Asked(part, row, key)
            for part, own in zip(parts, keys, strict=True)
            for row, key in enumerate(own)
            if key not in places
        ]
        rows = _answers(model, left, options, interviewers, cluster)
        for one, row in zip(left, track(rows, "Predicting", len(left), "row"), strict=True):
            if row["status"] == "error":  # which the next run tries again
                failed[one.key] = row
                continue
            places[one.key] = journal.seek(0, os.SEEK_END) + 1
            journal.write(f"\n{one.key} {json.dumps(row)}".encode())
            journal.flush()

        def answer(key: str) -> Row:
            if key in failed:
                return failed[key]
            journal.seek(places[key])
            return dict(json.loads(journal.readline().partition(b" ")[2]))

        empty = Prediction(None, "error", 0.0, dict.fromkeys(model.heads))
        listed = [
            row
            for all_three in zip(given, parts, keys, strict=True)
            for row in _own_rows(*all_three)
        ]
        answers = (
            answer(key) if key else as_row(model, replace(empty, message=fault), SUFFIX)
            for _, key, fault in listed
        )
        names = list(as_row(model, empty, SUFFIX))
        statuses = write_rows([cells for cells, _, _ in listed], answers, names, out)
    path.unlink(missing_ok=True)
    return statuses


def _corpora(audio: Given, channel: int | str | None) -> Iterator[Corpus]:
    for source in as_list(audio):
        if isinstance(source, Corpus) or is_corpus(Path(source)):
            yield (
                source
                if isinstance(source, Corpus)
                else read_corpus(
                    source, channel=channel, no_speakers=True, strict=False, as_given=True
                )
            )
        elif paths := [str(path) for path in audio_files(Path(source))]:
            table = pd.DataFrame({"path": paths, "speaker": paths, ORIGIN: paths})
            side = parse_channel(channel)
            yield Corpus(table if side is None else table.assign(channel=float(side)), str(source))


def _own_rows(given: Corpus, heard: Corpus, keys: list[str]) -> Iterator[tuple[Row, str, str]]:
    """In the order given, each with the key of its answer, or else with its fault."""
    table, origins = given.table.assign(speaker=given.given_speakers), given.table[ORIGIN].tolist()
    if is_word_list := heard is not given:  # each row gets its speaker's answer
        keys = table["speaker"].map(dict(zip(heard.table["speaker"], keys, strict=True))).tolist()
    by_origin = dict(zip(origins, keys, strict=True))
    has_a_row_each = is_word_list or len(by_origin) == len(origins)
    if not (given.as_given and has_a_row_each and by_origin.keys() <= given.as_given.keys()):
        shown = [c for c in table if not c.startswith("_") and (c != "speaker" or table[c].any())]
        yield from zip(table[shown].to_dict("records"), keys, repeat(""), strict=False)
        return
    faults = (finding.message for finding in given.findings if finding.kind == FAULT)
    causes = {
        found[1]: fault for fault in faults if (found := re.match(r"(.*?, row \d+): ", fault))
    }
    for origin, cells in given.as_given.items():
        yield cells, by_origin.get(origin, ""), causes.get(origin, f"{origin} is faulty.")


def _keys(model: Model, corpus: Corpus) -> list[str]:
    def version(clip: Clip) -> object:
        with suppress(OSError):
            status = Path(str(clip.audio)).stat()
            return absolute(clip), status.st_size, status.st_mtime_ns
        return clip

    if model.reads(corpus) and "text" not in corpus.table:
        model.embedder.require_extractor()
    facts = corpus.table["text"] if model.reads(corpus) else map(version, corpus.clips())
    return [cache_key(one)[:24] for one in facts]


def _noted(journal: Any) -> dict[str, int]:
    """Where each answer starts. A kill may have cut one short."""
    places, at = {}, journal.seek(0)
    for line in journal:
        key, _, row = line.partition(b" ")
        with suppress(ValueError):
            json.loads(row)
            places[key.decode()] = at
        at += len(line)
    return places


def _answers(
    model: Model,
    asked: Sequence[Asked],
    options: PredictOptions,
    interviewers: Paths,
    cluster: str | None,
) -> Iterator[Row]:
    steps = model.cleaning_steps(interviewers)
    bare = replace(model, embedder=replace(model.embedder, cleaning=()))

    def inputs() -> Iterator[Clip | str]:
        for corpus, own in groupby(asked, lambda one: one.corpus):
            for batch in batched(own, TOGETHER, strict=False):
                some = corpus.select(np.array([one.row for one in batch]))
                if model.reads(corpus):
                    yield from some.table["text"]
                else:
                    segmentation = model.embedder.require_extractor().segmentation
                    yield from cleaned_alike(some, steps, segmentation, interviewers)

    if not cluster:
        yield from parallel(lambda one: _answer(one, bare, options), inputs(), ahead=32)
        return
    with connect(cluster) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = (one if isinstance(one, str) else absolute(one) for one in inputs())
        shared = client.submit(pickle.loads, pickle.dumps(bare), pure=False)
        for task, rows in on_cluster(
            client, _answer_all, batched(sent, TASK_CLIPS, strict=False), shared, options
        ):
            for one, row in zip(task, rows, strict=True):
                if row["status"] == "error" and _answer(one, bare, options)["status"] != "error":
                    raise unreadable_there(getattr(one, "audio", one))
                yield row


def _answer(given: Clip | str, model: Model, options: PredictOptions) -> Row:
    prediction = (
        model.predict_words(given, options)
        if isinstance(given, str)
        else model.predict_clip(given, options)[0]
    )
    return as_row(model, prediction, SUFFIX)


def _answer_all(task: Iterable[Clip | str], model: Model, options: PredictOptions) -> list[Row]:
    with as_worker():
        return [_answer(one, model, options) for one in task]
