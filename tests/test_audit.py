import json

import numpy as np
import pandas as pd
from helpers import changed, dealt, kinds, message, write_audio, write_table

import isogloss
from isogloss.audio.decode import read
from isogloss.evaluation.comparison import compare_clips


def test_a_sound_corpus_has_no_findings(cli, accents, tmp_path):
    corpus = changed(accents, dialect=dealt(accents, "abc"), gender=dealt(accents, "fm", seed=1))
    status, out, _ = cli("check", write_table(corpus, tmp_path / "corpus.csv"), "--json")
    checked = json.loads(out)
    assert (status, checked["clips"], checked["speakers"], checked["findings"]) == (0, 144, 36, [])
    assert checked["labels"]["dialect"]["a"]["speakers"] == 12
    assert 0.1 < checked["hours"] < 0.15


def test_a_narrowband_class_is_given_away_by_its_recordings(accents, tmp_path):
    labels = dealt(accents, "abc")
    paths = [
        str(write_audio(tmp_path / f"{n}.wav", read(clip), rate=8000 if label == "b" else 16_000))
        for n, (clip, label) in enumerate(zip(accents.clips(), labels, strict=True))
    ]
    findings = isogloss.check(changed(accents, path=paths, dialect=labels)).findings
    assert "b, mostly by bandwidth" in message(findings, "recording-conditions")


def test_a_column_that_predicts_the_label_is_named(accents):
    corpus = changed(
        accents, interviewer=accents.table["dialect"].str[:2], year=dealt(accents, "123")
    )
    found = message(isogloss.check(corpus).findings, "confounded-column")
    assert "`interviewer`" in found
    assert "`year`" not in found


def test_a_copy_in_another_format_is_found_and_kept_on_one_side(accents, tmp_path):
    paths = list(accents.table["path"])
    paths[4] = str(
        write_audio(tmp_path / "copy.flac", read(accents.clips()[0]) / 2, codec="flac", rate=44_100)
    )
    result = isogloss.evaluate(changed(accents, path=paths), targets="dialect", folds=3)
    assert "synthetic-london-01 and synthetic-london-00" in message(
        result.findings, "duplicate-audio"
    )
    assert result.predictions["fold"][:8].nunique() == 1


def test_scarce_and_torn_labels_are_found(accents):
    labels = ["Rare", *accents.table["dialect"][1:]]
    assert {"one-speaker-label", "speaker-with-two-labels"} <= kinds(
        isogloss.check(changed(accents, dialect=labels)).findings
    )


def test_equal_models_rarely_differ_although_a_speakers_clips_are_alike():
    rng, group, side = (
        np.random.default_rng(0),
        np.tile(np.repeat(np.arange(12), 20), 2),
        np.repeat([0, 1], 240),
    )
    alarms = 0
    for _ in range(150):
        right = rng.random(480) < rng.beta(3, 1, (2, 12))[side, group]
        pair = pd.DataFrame(
            {
                "group": group,
                "side": side,
                "run": 0,
                "clip": 0,
                "x": "a",
                "x_predicted": np.where(right, "a", "b"),
            }
        )
        alarms += compare_clips(pair, "x")["p"] < 0.05
    assert alarms <= 12


def test_a_long_recording_that_is_used_whole_is_named(tmp_path):
    path = write_audio(tmp_path / "talk.wav", np.zeros(301 * 16_000, np.float32))
    table = pd.DataFrame({"path": [path], "speaker": "a", "dialect": "b"})
    assert "talk.wav" in message(isogloss.check(table).findings, "whole-recordings")
    assert "whole-recordings" not in kinds(isogloss.check(table.assign(end=301)).findings)
