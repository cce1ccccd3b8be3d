"""A model says when it does not know."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import changed, dealt, spelled_accents, voice, write_audio
from hypothesis import given, settings
from hypothesis import strategies as st

import isogloss
from isogloss.audio.surroundings import Crowd, Room
from isogloss.base.permutation import passing


@pytest.fixture(scope="module")
def reader():
    return isogloss.train(spelled_accents(60), targets="dialect")


def test_a_variety_that_was_never_learned_is_less_familiar(reader):
    known, new = (
        [reader.predict_text(text) for text in spelled_accents(9, 3, spelling, 1).table["text"]]
        for spelling in (("ikke", "itte", "inkje"), ("nette",))
    )
    assert np.mean([one.status == "ok" for one in known]) > 0.85
    assert np.mean([one.status == "unfamiliar" for one in new]) > 0.85
    assert max(one.familiarity for one in new) < np.median([one.familiarity for one in known]) <= 1


def test_the_least_familiarity_moves_the_limit(cli, model_folder, speech, tmp_path):
    path = write_audio(tmp_path / "a.wav", speech)
    lines = [
        json.loads(cli("predict", model_folder, path, "--json", "--min-familiarity", least)[1])
        for least in (0, 1)
    ]
    assert lines[0]["status"] == "ok"
    assert (lines[1]["status"] == "unfamiliar") == (lines[0]["familiarity"] < 1)
    assert lines[0]["familiarity"] == lines[1]["familiarity"]


@given(st.sampled_from([".", "!", " …", "?!"]), st.sampled_from(["", '"', "«"]), st.booleans())
def test_typing_habits_change_no_answer(reader, stop, quote, capitals):
    plain = "det var itte mykje fisk"
    typed = quote + plain.replace(" var ", " var,  ") + stop + quote
    assert reader.predict_text(typed.upper() if capitals else typed) == reader.predict_text(plain)


def test_case_counts_where_the_corpus_uses_it():
    model = isogloss.train(spelled_accents(spellings=("soL", "sol")), targets="dialect")
    labels = [model.predict_text(f"det var {w} i havet.")["dialect"].label for w in ("soL", "sol")]
    assert labels == ["area 0", "area 1"]


def test_a_target_without_signal_says_so_and_names_no_town():
    model = isogloss.train(spelled_accents(36, spellings=("ikke",) * 3))
    prediction = model.predict_text("det var ikke mykje fisk", min_familiarity=0)
    assert prediction["coordinates"].sites == []
    assert [caveat.split("`")[1] for caveat in prediction.caveats] == ["dialect", "coordinates"]
    assert isogloss.geojson(model, prediction)["features"][1]["geometry"]


def test_a_real_map_that_is_no_better_than_the_centre_names_no_town(data):
    corpus = isogloss.read_corpus(data / "frisian/corpus.csv")
    model = isogloss.train(corpus, {"base": "fast", "augment": {"most_copies": 1}})
    prediction = model.predict(corpus.table["path"][0])
    assert prediction["coordinates"].sites == []
    assert "`coordinates`" in prediction.caveats[0]


def test_two_speakers_in_one_file_both_show(model, unheard):
    scot, other = (voice(unheard, f"synthetic-{city}-00") for city in ("edinburgh", "omaha"))
    prediction = model.predict(np.append(scot[:150_000], other[:150_000]), 16_000)
    chances = prediction["dialect"].probabilities
    assert min(chances["Scottish"], chances["General American"]) > 0.25
    assert "--each-voice" in prediction.caveats[0]
    assert not model.predict(np.tile(scot[:150_000], 2), 16_000).caveats


@pytest.mark.parametrize("surrounding", [Room(), Crowd(10)])
def test_a_room_or_a_crowd_is_no_new_variety(model, speech, surrounding):
    heard = surrounding(speech)
    assert 0.05 < np.std(heard - speech) / np.std(speech) < 2
    assert model.predict(heard, 16_000)["dialect"].label == "Scottish"


def test_random_labels_give_no_markers(training, tmp_path):
    training = training.select(np.arange(0, len(training), 2))
    corpus = changed(training, dialect=dealt(training, "abc"))
    explanation = isogloss.explain(
        isogloss.train(corpus, targets="dialect"), corpus, recogniser=None, out=tmp_path
    )
    assert (explanation.basis, len(explanation.markers), explanation.units) == ("refitted", 0, [])
    assert "Nothing passed" in (tmp_path / "report.html").read_text("utf-8")


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_the_permutation_test_finds_the_one_real_effect(seed):
    rng, trait = np.random.default_rng(seed), np.arange(60)[:, None] % 2
    values = rng.normal(size=(60, 300)) + 2.5 * trait * (np.arange(300) == 7)
    found = passing(values, trait.astype(float), np.zeros(300, int))
    assert found[7]
    assert found.sum() <= 2


@pytest.mark.parametrize("harm", ["overwritten", "halved"])
def test_a_damaged_cache_is_rebuilt(unheard, speech, tmp_path, monkeypatch, harm):
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path))
    before = isogloss.train(unheard, "fast", targets="dialect").embed(speech, 16_000)
    for path in (path for path in tmp_path.rglob("*") if path.is_file()):
        content, half = path.read_bytes(), path.stat().st_size // 2
        path.write_bytes(
            content[:half] + (b"\7" * 400 + content[half + 400 :]) * (harm != "halved")
        )
    after = isogloss.train(unheard, "fast", targets="dialect").embed(speech, 16_000)
    np.testing.assert_array_equal(after, before)


def test_a_cache_that_cannot_be_written_costs_only_time(unheard, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "file/cache"))
    assert isogloss.train(unheard, "fast", targets="dialect").card.clips == len(unheard)


def test_a_hub_model_is_cached_by_its_commit(tmp_path, monkeypatch):
    from isogloss.base import hub

    for commit in ("1a", "2b"):
        found = tmp_path / commit / "config.json"
        monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, f=found, **__: f)
        assert hub.version("someone/model") == commit


@pytest.mark.parametrize("is_parent_writable", [True, False])
def test_a_model_is_saved_on_a_mount_point(reader, tmp_path, monkeypatch, is_parent_writable):
    (volume := tmp_path / "volume").mkdir()
    rename, access = Path.rename, os.access

    def refuse(path, target):
        if path == volume:
            raise OSError(16, "Device or resource busy")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refuse)
    monkeypatch.setattr(
        os, "access", lambda p, m: access(p, m) and (is_parent_writable or p != tmp_path)
    )
    for _ in range(2):
        reader.save(volume)
    assert isogloss.load(volume).labels == reader.labels
    assert [path.name for path in tmp_path.rglob(".*")] == [".isogloss"]


def test_geojson_replaces_only_its_own_file(cli, model_folder, speech, tmp_path):
    path, places = write_audio(tmp_path / "a.wav", speech), tmp_path / "a.geojson"
    assert [cli("predict", model_folder, path, "--geojson", places)[0] for _ in range(2)] == [0, 0]
    places.write_text(own := '{"type": "FeatureCollection", "features": [{"properties": {}}]}')
    assert cli("predict", model_folder, path, "--geojson", places)[0] == 1
    assert places.read_text() == own
