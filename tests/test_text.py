import json
import unicodedata

import numpy as np
import pytest
from helpers import changed, kinds, spelled_accents, without_torch, write_table
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.embedding.embedder import Embedder, Embedding
from isogloss.embedding.ngrams import NgramPooling
from isogloss.features.windows import WINDOW_LETTERS, WindowFeatures, text_windows
from isogloss.heads.matrices import SparseMatrix, centred_gram
from isogloss.heads.ridge import FOLDS, Ridge, SparseRidge


def accuracy(evaluation):
    return evaluation.summary.targets["dialect"]["clip"]["accuracy"]


def test_a_corpus_of_text_trains_predicts_and_maps_with_no_options(cli, tmp_path):
    table = write_table(spelled_accents(), tmp_path / "said.csv")
    assert without_torch("train", table, "--out", tmp_path / "model").returncode == 0
    status, output, _ = cli(
        "predict", tmp_path / "model", "--text", "vi kom itte heim seint", "--json"
    )
    answer = json.loads(output)
    assert (status, answer["dialect"]["label"]) == (0, "area 1")
    assert answer["coordinates"]["latitude"] == pytest.approx(61.3, abs=0.5)
    status, output, _ = cli("predict", tmp_path / "model", table, "--json")
    assert [json.loads(line)["speaker"] for line in output.splitlines()][:2] == ["0-0", "0-1"]
    status, _, errors = cli("predict", tmp_path / "model", isogloss.demo_corpus().table["path"][0])
    assert status == 1
    assert "recognised-text" in errors
    model = isogloss.load(tmp_path / "model")
    assert model.predict_text("  ").status == "no-speech"
    assert model.predict_text("నేను వెళ్ళాను").status == "unfamiliar"


@pytest.mark.parametrize(
    "spellings", [("baL", "bal"), ("$ams", "*ams", "'ams"), ("कल", "काल", "किल")], ids=str
)
def test_case_signs_and_vowel_marks_tell_dialects_apart(spellings):
    corpus = spelled_accents(spellings=spellings)
    assert accuracy(isogloss.evaluate(corpus, targets="dialect", folds=3)) > 0.95


def test_both_unicode_forms_and_any_spacing_give_one_answer():
    model = isogloss.train(spelled_accents(spellings=("på", "pa")), targets="dialect")
    one, other = (
        model.predict_text("det var fisk på havet og"),
        model.predict_text(" det\tvar  fisk pa\u030a havet og\n"),
    )
    assert one["dialect"].label == other["dialect"].label == "area 0"
    assert one["dialect"].probabilities == pytest.approx(other["dialect"].probabilities)


def test_rows_without_text_are_named_and_the_report_is_written(tmp_path):
    corpus = spelled_accents()
    corpus = changed(corpus, text=corpus.table["text"].mask(corpus.table.index == 3, ""))
    result = isogloss.evaluate(corpus, folds=3, curves="all", out=tmp_path / "out")
    assert "no-text" in kinds(result.findings)
    assert result.summary.left_out == 1
    assert list(result.summary.targets["dialect"]["curves"]) == ["speakers"]
    assert "character n-grams" in (tmp_path / "out/report.html").read_text("utf-8")


def test_adapting_learns_the_test_sides_words_and_never_its_labels():
    """Test speakers have a form of their own, and only half of their sentences have the old one."""
    training, test = spelled_accents(), spelled_accents(seed=1)
    old = test.table["text"].str.replace("ikke|itte|inkje", "", regex=True)
    new = test.table["dialect"].map({"area 0": " zuzz", "area 1": " wyxy", "area 2": " qbqb"})
    test = changed(test, text=test.table["text"].where(test.table.index % 2 == 0, old) + new)
    options = {"targets": "dialect", "recipe": {"most_examples": 100}}
    adapted = isogloss.evaluate(training, test=test, adapt=True, **options)
    assert accuracy(adapted) > accuracy(isogloss.evaluate(training, test=test, **options)) + 0.15
    mislabelled = changed(test, dialect=np.roll(test.table["dialect"], 8))
    again = isogloss.evaluate(training, test=mislabelled, adapt=True, **options)
    assert again.predictions["dialect_predicted"].equals(adapted.predictions["dialect_predicted"])


@pytest.mark.parametrize(
    ("recipe", "cause"), [("gutscher", "needs audio"), ("audio-text", "needs audio")]
)
def test_a_recipe_that_needs_audio_says_so(recipe, cause):
    with pytest.raises(isogloss.InputError, match=cause):
        isogloss.train(spelled_accents(), recipe)


@given(st.text(st.characters(exclude_characters="’"), max_size=1500))
def test_windows_lose_no_letter_and_stay_short(text):
    windows = [heard.text for heard in text_windows(text)]
    assert "".join("".join(windows).split()) == "".join(unicodedata.normalize("NFC", text).split())
    assert all(0 < len(window) <= WINDOW_LETTERS + 30 for window in windows)


@given(st.integers(0, 999))
def test_conjugate_gradients_solve_what_the_exact_ridge_does(seed):
    rng = np.random.default_rng(seed)
    features = SparseMatrix(60, 90)
    for at, row in enumerate((rng.random((60, 90)) < rng.random(90) / 5) / 3):
        features.put(at, row)
    classes, groups = np.arange(60) % 3, rng.permutation(60) % FOLDS
    classes[rng.choice(60, 5)] = -1
    exact = Ridge(centred_gram(features), 1.0).solve(classes, groups)
    found = SparseRidge(features.matrix, 1.0).solve(classes, groups)
    for part in ("dual", "held_out", "held_out_shares"):
        np.testing.assert_allclose(getattr(found, part), getattr(exact, part), atol=0.02)


@given(st.lists(st.text("abc é", max_size=9), min_size=1, max_size=6))
def test_windows_pooled_at_once_count_as_they_do_one_by_one(texts):
    ngrams = NgramPooling.fit([" ".join(texts), "a  b"], (1, 4), 500)
    embedder, windows = (
        Embedder(None, (ngrams,)),
        [WindowFeatures(1.0, text=text) for text in texts],
    )
    apart, together = Embedding(embedder, windows).stats, embedder.stats(*windows)
    for name, counts in apart.sums[ngrams].items():
        np.testing.assert_array_equal(together.sums[ngrams][name], counts)
