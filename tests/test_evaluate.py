import json

import numpy as np
import pandas as pd
import pytest
from helpers import changed, dealt, kinds, message, write_audio, write_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import isogloss
from isogloss.corpus.splits import k_fold
from isogloss.embedding.sounds import SoundPooling


@pytest.fixture(scope="module")
def result(accents):
    corpus = changed(accents, gender=dealt(accents, ["f", "m"]))
    return isogloss.evaluate(corpus, targets="dialect", folds=3, by="gender")


def test_scores_agree_with_scikit_learn(result):
    rows, scores = result.predictions, result.summary.targets["dialect"]["clip"]
    pair = rows["dialect"], rows["dialect_predicted"]
    expected = {
        "n": 144,
        "accuracy": metrics.accuracy_score(*pair),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
        "macro_f1": metrics.f1_score(*pair, average="macro"),
        "weighted_f1": metrics.f1_score(*pair, average="weighted"),
        "kappa": metrics.cohen_kappa_score(*pair),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["accuracy"] > 0.9
    assert scores["beats_baseline"]
    assert scores["ece"] < 0.15
    assert sum(part["n"] for part in scores["by"]["gender"].values()) == 144
    assert result.scores.loc[("dialect", "speaker"), "n"] == 36


def test_too_few_sites_mean_that_speakers_are_held_out(result):
    assert result.summary.split == "speaker"
    assert "fewer than 5 sites" in message(result.findings, "shared-sites")
    assert result.predictions.groupby("speaker")["fold"].nunique().max() == 1


def test_random_labels_score_near_chance_and_a_random_split_flatters_them(accents):
    result = isogloss.evaluate(
        changed(accents, dialect=dealt(accents, "abc")), targets="dialect", split="random", folds=4
    )
    honest, flattered = (
        s["dialect"]["clip"] for s in (result.summary.speaker_held_out, result.summary.targets)
    )
    assert honest["accuracy"] < 0.5
    assert not honest["beats_baseline"]
    assert flattered["accuracy"] > honest["accuracy"] + 0.15
    assert {"no-better-than-chance", "random-split"} <= kinds(result.findings)


def test_sound_units_are_fitted_on_the_training_side_only(training, unheard, monkeypatch):
    heard, fit = [], SoundPooling.fit
    monkeypatch.setattr(
        SoundPooling, "fit", lambda c, entries, r: heard.extend(entries) or fit(c, entries, r)
    )
    isogloss.evaluate(training, test=unheard, targets="dialect")
    assert {str(entry.clip.audio) for entry in heard} == set(training.table["path"])


def test_a_test_corpus_scores_as_the_saved_model_predicts(model, training, unheard):
    rows = isogloss.evaluate(training, test=unheard).predictions
    answers = [
        (p["dialect"], row)
        for p, row in zip(model.predict_files(rows["path"]), rows.itertuples(), strict=True)
    ]
    gaps = [
        answer.probabilities["Scottish"] - row.dialect_p_Scottish
        for answer, row in answers
        if answer
    ]
    assert len(gaps) > 20
    assert np.abs(gaps).max() < 1e-3


def test_a_supplied_split_that_shares_speakers_is_refused(accents, training):
    with pytest.raises(isogloss.InputError, match="synthetic-london-02"):
        isogloss.evaluate(training, test=accents)
    with pytest.raises(isogloss.InputError, match="synthetic-london-00"):
        isogloss.evaluate(changed(accents, part=["test"] + ["train"] * 143), split="part")


def test_a_split_column_gives_the_sides_or_the_folds(accents):
    corpus = changed(
        accents, part=dealt(accents, ["train", "train", "Test", "dev"]), year=dealt(accents, "12")
    )
    sides = isogloss.evaluate(corpus, targets="dialect", split="part").predictions
    assert set(sides["path"]) == set(corpus.table["path"][corpus.table["part"] == "Test"])
    folds = isogloss.evaluate(corpus, targets="dialect", split="year", by="year").predictions
    assert len(folds.groupby(["year", "fold"])) == 2


def test_odd_labels_are_named_before_the_long_work(training, unheard, caplog, monkeypatch):
    monkeypatch.setattr("isogloss.features.extractor.FeatureExtractor.build", lambda *_: 1 / 0)
    lone = training.table["dialect"].mask(training.table["speaker"] == "synthetic-omaha-05", "Lone")
    new = unheard.table["dialect"].mask(unheard.table["site"] == "Omaha", "New")
    with pytest.raises(ZeroDivisionError):
        isogloss.evaluate(changed(training, dialect=lone), folds=2)
    with pytest.raises(ZeroDivisionError):
        isogloss.evaluate(training, test=changed(unheard, dialect=new))
    assert "one speaker: Lone" in caplog.text
    assert "only in the test corpus: New" in caplog.text


def test_a_silent_test_clip_is_scored_and_an_unreadable_one_is_counted(training, unheard, tmp_path):
    paths = [
        str(write_audio(tmp_path / "silent.wav", np.zeros(16_000))),
        "gone.wav",
        *unheard.table["path"][2:],
    ]
    result = isogloss.evaluate(training, test=changed(unheard, path=paths))
    assert result.summary.targets["dialect"]["clip"]["n"] == len(unheard) - 1
    assert result.summary.left_out == 2


def test_monte_carlo_tests_a_tenth_rounded_up_and_never_sees_their_labels(accents):
    result = isogloss.evaluate(accents, targets="dialect", monte_carlo=12)
    assert set(result.speakers.groupby(["run", "dialect"]).size()) == {2}
    assert len(result.summary.targets["dialect"]["clip"]["runs"]["weighted_f1"]["values"]) == 12
    noise = changed(accents, dialect=dealt(accents, "abc"))
    assert (
        isogloss.evaluate(noise, targets="dialect", monte_carlo=30).scores["accuracy"].max() < 0.5
    )


def test_seeds_and_curves(accents):
    quick = {"base": "fast", "augment": {"most_copies": 1}}
    accents = accents.select(np.arange(0, len(accents), 2))
    levels = isogloss.evaluate(
        accents, quick, targets="dialect", folds=2, seeds=2, curves="all"
    ).summary.targets["dialect"]
    assert len(levels["clip"]["runs"]["accuracy"]["values"]) == 2
    assert levels["clip"]["n"] == 72
    for curve in levels["curves"].values():
        assert curve["y"][0] < curve["y"][-1]
    assert levels["curves"]["noise"]["x"] == [0, 5, 10, 15, 20]
    assert levels["curves"]["speakers"]["B"] > 0


def test_unknown_speakers_are_refused_unless_stated(cli, accents, tmp_path):
    accents.table[["path", "dialect"]].to_csv(tmp_path / "bare.csv", index=False)
    status, out, err = cli("evaluate", tmp_path / "bare.csv")
    assert (status, out) == (1, "")
    assert "--no-speakers" in err
    status, out, _ = cli("evaluate", tmp_path / "bare.csv", "--no-speakers", "--folds", 2, "--json")
    assert status == 0
    assert "no-speakers" in {finding["kind"] for finding in json.loads(out)["findings"]}


def test_compare_tells_a_real_difference_from_none(cli, accents, result, tmp_path):
    result.save(tmp_path / "good")
    (tmp_path / "deaf.toml").write_text(
        "units = 1\ncomponents = 1\nridge = [{penalty = 1, statistics = 0}]"
    )
    table = write_table(accents, tmp_path / "accents.csv")
    cli(
        "evaluate",
        table,
        "--recipe",
        tmp_path / "deaf.toml",
        "--folds",
        3,
        "--out",
        tmp_path / "deaf",
    )
    status, out, _ = cli(
        "compare", *(tmp_path / name for name in ("good", "deaf", "good")), "--json"
    )
    worse, same = json.loads(out)["comparisons"]
    assert (status, worse["better"], same["better"]) == (0, str(tmp_path / "good"), None)
    assert worse["interval"][1] < 0
    assert worse["other_tests"]["wilcoxon"] < 0.01
    assert (worse["clips"], worse["groups"]) == (144, 36)
    assert cli("compare", tmp_path / "good")[0] == 2


@given(
    st.lists(st.integers(0, 15), min_size=2).filter(lambda g: len(set(g)) > 1),
    st.integers(2, 10),
    st.integers(0, 99),
)
def test_folds_test_every_group_once_and_spread_each_class(groups, folds, seed):
    groups = np.array(groups)
    splits = k_fold(groups, groups % 3, folds, seed)
    assert (sum(trial.test.astype(int) for trial in splits) == 1).all()
    assert all(not set(groups[trial.train]) & set(groups[trial.test]) for trial in splits)
    counts = pd.DataFrame([np.bincount(np.unique(groups[t.test]) % 3, minlength=3) for t in splits])
    assert (counts.max() - counts.min() <= 1).all()


def test_blank_sites_are_not_one_site(accents):
    bare = accents.table[["path", "speaker", "dialect"]]
    result = isogloss.evaluate(bare.assign(site=["Here"] * 4 + [""] * 140), folds=2)
    assert result.summary.split == "speaker"
    assert "unlearnable-label" not in kinds(result.findings)
    with pytest.raises(isogloss.InputError, match="has no sites"):
        isogloss.evaluate(bare.assign(site=""), split="site")
