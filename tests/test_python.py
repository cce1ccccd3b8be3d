"""isogloss inside other people's code."""

import io
import logging
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import spelled_accents, write_audio, write_table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

import isogloss
from isogloss.audio.clip import Clip
from isogloss.audio.decode import read
from isogloss.audio.inputs import is_batch

NO_COPIES = {"augment": {"narrowband": 0, "telephone": 0, "noise": 0, "most_copies": 1}}


class Decoder:
    """As `datasets` gives a row's audio."""

    get_all_samples = None

    def __init__(self, **fields):
        self.__dict__.update(fields)

    def __getitem__(self, key):
        return getattr(self, key)


def test_every_form_of_a_recording_gives_the_same_vector(model, speech, tmp_path):
    path = write_audio(tmp_path / "a.wav", speech, codec="pcm_f32le")
    content, row = path.read_bytes(), {"array": speech, "sampling_rate": 16_000}
    written = io.BytesIO()
    written.write(content)
    with path.open("rb") as file:
        forms = [content, file, written, row, {"audio": row, "id": 3}, Decoder(**row), speech]
        forms += [{"bytes": content, "path": "a.wav"}, {"bytes": None, "path": str(path)}]
        np.testing.assert_array_equal(model.embed(forms, 16_000), [model.embed(path)] * len(forms))
        assert model.predict(file) == model.predict(path)
    assert [model.predict(one).path for one in (content, forms[-2])] == [None, "a.wav"]


def test_a_channel_of_bytes_can_be_chosen(model, speech, tmp_path):
    content = write_audio(tmp_path / "a.wav", speech, 0 * speech).read_bytes()
    statuses = [model.predict(content, channel=side).status for side in ("left", "right")]
    assert statuses == ["ok", "no-speech"]


def test_a_list_is_a_batch_and_an_array_one_recording(model, speech):
    alone = model.predict(speech, 16_000)
    assert model.predict([speech, speech], 16_000) == [alone, alone]
    assert model.predict(speech.tolist(), 16_000) == alone
    assert model.predict(np.stack([speech] * 8), 16_000).status == "ok"
    assert (model.predict([]), model.embed([]).shape) == ([], (0, model.embedder.size))
    with pytest.raises(isogloss.InputError, match=r"16 channels.*list\(array\)"):
        model.embed(np.stack([speech] * 16), 16_000)
    assert model.predict(np.stack([speech] * 16), 16_000, channel=15) == alone


@given(st.integers(1, 40), st.integers(1, 12), st.sampled_from([list, tuple]))
def test_numbers_are_one_recording_however_they_are_held(length, channels, kind):
    samples = np.zeros((length, channels))
    assert not any(map(is_batch, [samples, kind(samples.tolist()), pd.Series(samples[:, 0])]))
    paths = ["a.wav"] * length
    assert all(map(is_batch, [kind(samples), kind(paths), np.array(paths), pd.Series(paths)]))


def test_what_has_no_embedding_is_named(model, speech, tmp_path, caplog):
    with pytest.raises(isogloss.InputError, match=r"gone\.wav: there is no such file"):
        model.embed(tmp_path / "gone.wav")
    with caplog.at_level(logging.WARNING):
        vectors = model.embed([speech, 0 * speech, b"no audio"], 16_000)
    assert np.isnan(vectors).all(axis=1).tolist() == [False, True, True]
    assert "Item 1 of the list: no speech" in caplog.text
    for wrong, cause in [({"text": "a"}, "no audio"), (io.StringIO(), "as text"), (None, "Give")]:
        with pytest.raises(isogloss.InputError, match=cause):
            model.predict(wrong)


def test_the_command_writes_what_pandas_and_numpy_read(cli, model, model_folder, unheard, tmp_path):
    corpus = unheard.select(np.arange(3))
    corpus.table.loc[1, ["path", "speaker"]] = str(tmp_path / "gone.wav"), '=1+1, "b"'
    table, expected = write_table(corpus, tmp_path / "t.csv"), model.embed(corpus.table["path"])
    for suffix in ("csv", "npy", "npz"):
        status, _, errors = cli("embed", model_folder, table, "--out", tmp_path / f"v.{suffix}")
        assert status == 1
        assert "gone.wav: error: there is no such file" in errors
    rows, archive = pd.read_csv(tmp_path / "v.csv"), np.load(tmp_path / "v.npz")
    for found in (rows.loc[:, "v1":], np.load(tmp_path / "v.npy"), archive["vectors"]):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert list(rows["status"]) == list(archive["status"]) == ["ok", "error", "ok"]
    assert rows["speaker"][1] == "'" + archive["speaker"][1]
    assert "would be lost" in cli("embed", model_folder, table, "--out", table)[2]


def test_transcripts_are_embedded_by_their_text(tmp_path):
    corpus = spelled_accents()
    model = isogloss.train(corpus)
    isogloss.save_embeddings(model, corpus, tmp_path / "v.npy")
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), model.embed_text(corpus.table["text"]))


def test_a_model_travels_to_another_process(model, unheard):
    path = unheard.table["path"][0]
    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(model.predict, path).result() == model.predict(path)


def test_a_grid_search_encodes_each_clip_once(accents, cache, encoded):
    table = accents.table[accents.table["path"].str.contains(r"-0[0-5]-[01]\.opus")]
    grid = {"recipe": [NO_COPIES, NO_COPIES | {"units": 16}]}
    search = GridSearchCV(isogloss.DialectClassifier(), grid, cv=GroupKFold(3), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(table["path"], table["dialect"], groups=table["speaker"])
    assert search.best_score_ > 0.6
    assert search.best_estimator_.model_.card.speakers == 18
    assert len({window.samples.tobytes() for window in encoded}) == len(encoded) >= len(table)


def test_the_classifier_takes_arrays_and_any_labels_and_always_guesses(accents, caplog):
    corpus = accents.select(accents.table["path"].str.contains(r"-[01]\.opus"))
    waves, speakers = [read(clip) for clip in corpus.clips()], corpus.table["speaker"]
    labels = corpus.table["site"].map({"London": 10, "Edinburgh": 2, "Omaha": -1})
    classifier = isogloss.DialectClassifier(NO_COPIES)
    with pytest.raises(NotFittedError):
        clone(classifier).predict(waves)
    scores = cross_val_score(classifier, waves, labels, groups=speakers, cv=GroupKFold(2))
    assert scores.mean() > 0.7
    assert "Speaker ids are unknown" in caplog.text

    classifier.fit(waves, labels, speakers)
    assert list(classifier.classes_) == [-1, 2, 10]
    assert list(classifier.predict([waves[0], Path(corpus.table["path"][0])])) == [10, 10]
    np.testing.assert_allclose(classifier.predict_proba([np.zeros(16_000)]), 1 / 3)
    with pytest.raises(isogloss.InputError, match=r"X\[1\].*no such file"):
        classifier.predict([waves[0], "gone.wav"])
    with pytest.raises(isogloss.InputError, match="one label and one speaker for each"):
        classifier.fit(waves, labels[1:])


def test_a_tables_row_keeps_its_span(model, unheard):
    path = unheard.table["path"][0]
    part = model.embed(read(Clip(Path(path), 0.5, 2)), 16_000)
    np.testing.assert_array_equal(model.embed({"path": path, "start": 0.5, "end": 2}), part)
