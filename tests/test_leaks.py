"""Scores that would be too good, or too sure, under the default settings."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import changed, dealt, kinds, message, spelled_accents, write_audio
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.audio.decode import read
from isogloss.corpus.duplicates import overlapping
from isogloss.evaluation.bootstrap import Bootstrap


def folds_of(evaluation, people):
    answers = evaluation.predictions
    return answers.groupby(np.asarray(people)[answers["row"]])["fold"].nunique()


@pytest.fixture(scope="module")
def readers(data):
    """Twelve readers of one accent, labelled by a coin."""
    corpus = isogloss.read_corpus(data / "accent-archive/ten-accents.csv")
    corpus = corpus.select(np.flatnonzero(corpus.table["dialect"] == "arabic")[:12])
    return corpus.table[["path", "speaker"]].assign(dialect=dealt(corpus, "ht"), start=0, end=8)


@pytest.mark.parametrize("kind", ["span", "copy"])
def test_one_recording_under_two_ids_stays_on_one_side(readers, tmp_path, kind):
    twice = readers.assign(speaker=readers["speaker"] + "b", start=2, end=10)
    if kind == "copy":
        waves = map(read, isogloss.read_corpus(twice).clips())
        paths = [write_audio(tmp_path / f"{n}.wav", wave / 4) for n, wave in enumerate(waves)]
        twice = twice.assign(path=paths, start=0, end=None)
    evaluation = isogloss.evaluate(pd.concat([readers, twice]), "fast", folds=3)
    assert (folds_of(evaluation, [*range(12)] * 2) == 1).all()
    assert "same-voice" in kinds(evaluation.findings)


def test_a_voice_on_both_sides_of_a_test_is_named(readers):
    again = readers[:1].assign(speaker="again", start=8, end=16)
    evaluation = isogloss.evaluate(readers[:9], "fast", test=pd.concat([again, readers[9:]]))
    said = message(evaluation.findings, "shared-voices")
    assert f"again = {readers['speaker'][0]}. Without them" in said


def test_an_id_for_each_clip_is_seen_through(data):
    corpus = isogloss.read_corpus(data / "vispeech/test.csv")
    table = corpus.table
    few = table.groupby("dialect")["speaker"].transform(lambda own: own.factorize()[0]) < 4
    corpus = corpus.select(few & (table.groupby("speaker").cumcount() < 5))
    evaluation = isogloss.evaluate(changed(corpus, speaker=corpus.table["path"]), "fast", folds=3)
    assert (folds_of(evaluation, corpus.table["speaker"]) == 1).mean() > 0.7


@given(st.lists(st.floats(1, 20), min_size=2, max_size=9), st.floats(0, 0.9))
def test_turns_that_overlap_briefly_stay_apart(lengths, overlap_s):
    ends = np.cumsum(lengths)
    table = pd.DataFrame({"path": "a.wav", "start": ends - lengths, "end": ends + overlap_s})
    assert list(overlapping(table)) == list(range(len(lengths)))


@pytest.mark.parametrize(("spans", "linked"), [([0, 1.5, 0.1, 1.6], 0), ([0, 20, 5, 7.5], 1)])
def test_a_word_listed_twice_is_linked_and_an_interjection_is_not(spans, linked):
    table = pd.DataFrame({"path": "a.wav", "start": spans[::2], "end": spans[1::2]})
    assert overlapping(table)[1] == linked


def test_the_order_of_the_rows_changes_nothing(training, model, speech):
    order = np.random.default_rng(0).permutation(len(training))
    assert isogloss.train(training.select(order)).predict(speech, 16_000) == model.predict(
        speech, 16_000
    )
    corpus = spelled_accents(sentences=3)
    order = np.random.default_rng(0).permutation(len(corpus))
    one, other = (isogloss.evaluate(c, folds=2).predictions for c in (corpus, corpus.select(order)))
    np.testing.assert_array_equal(one["dialect_confidence"][order], other["dialect_confidence"])


def test_train_audits_the_corpus_and_saves_no_names(tmp_path):
    corpus = spelled_accents()
    table = corpus.table.assign(recorder=corpus.table["dialect"])
    table.loc[0, ["speaker", "text"]] = "Kari Nordmann", ""
    table.drop(columns="_origin").to_csv(tmp_path / "private.csv", index=False)
    model = isogloss.train(tmp_path / "private.csv", targets="dialect")
    assert {"confounded-column", "no-text"} <= kinds(model.card.findings)
    model.save(tmp_path / "model")
    saved = (tmp_path / "model/model.json").read_text()
    assert "no-text" in saved
    assert not any(name in saved for name in ("private", "Kari"))


def test_a_label_that_the_test_lacks_is_still_learned():
    test = spelled_accents(seed=1)
    test = test.select(test.table["dialect"] != "area 2")
    evaluation = isogloss.evaluate(spelled_accents(), test=test, targets="dialect")
    assert "dialect_p_area 2" in evaluation.predictions
    assert "unlabelled" not in kinds(evaluation.findings)
    assert "only in the training corpus" in evaluation.report().partition('id="methods"')[2]


def test_five_test_speakers_are_too_few_to_tell():
    evaluation = isogloss.evaluate(
        spelled_accents(), test=spelled_accents(5, seed=1), targets="dialect"
    )
    assert "too few to tell" in repr(evaluation)
    assert "no-better-than-chance" not in kinds(evaluation.findings)


@given(st.integers(2, 30), st.sampled_from([0.0, 1.0]))
def test_a_share_of_none_or_all_has_an_interval(groups, share):
    bootstrap = Bootstrap(np.arange(groups))
    low, high = bootstrap.share_interval(bootstrap.mean(np.full(groups, share)))
    assert low <= share <= high
    assert high - low > 2.5 / (groups + 3)


def test_wilcoxons_test_is_exact_for_few_pairs(cli, tmp_path):
    right, test = spelled_accents(), spelled_accents(5, seed=1)
    wrong = spelled_accents(spellings=("itte", "inkje", "ikke"))
    for name, corpus in ("right", right), ("wrong", wrong):
        isogloss.evaluate(corpus, test=test, targets="dialect", out=tmp_path / name)
    found = json.loads(cli("compare", tmp_path / "right", tmp_path / "wrong", "--json")[1])
    assert found["comparisons"][0]["other_tests"]["wilcoxon"] == pytest.approx(2 / 2**5)


def test_each_figure_of_a_random_split_says_so():
    page = isogloss.evaluate(spelled_accents(), split="random", folds=2, by="site").report()
    figures = [part.partition("</figure>")[0] for part in page.split("<figure")[1:]]
    assert len(figures) >= 5
    assert all("Random split" in figure for figure in figures)
    assert page.count("(random split)</th>") >= 3
