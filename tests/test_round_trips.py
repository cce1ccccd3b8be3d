"""A corpus reads back the same from any format, and a damaged file gives a clear error."""

from contextlib import suppress
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from helpers import rows
from hypothesis import given, settings
from hypothesis import strategies as st
from writers import SITES, TABLES, TRANSCRIPTS

import isogloss

words = st.text("abzåʃŋж粤", min_size=2, max_size=6)
sentences = st.lists(words, min_size=1, max_size=4).map(" ".join)
said = st.tuples(st.sampled_from(["ANNA", "BORG"]), st.integers(0, 900), st.integers(1, 900))
talks = st.lists(st.tuples(said, sentences), min_size=1, max_size=6)
few = settings(max_examples=8)


def turns_of(talk):
    """Each of the talk's steps is a pause and a length, in hundredths of a second."""
    times = list(accumulate(step for (_, *steps), _ in talk for step in steps))
    spans = zip(times[::2], times[1::2], talk, strict=True)
    return [[name, start / 100, end / 100, text] for start, end, ((name, *_), text) in spans]


def tiers_of(turns):
    return {name: [turn[1:] for turn in turns if turn[0] == name] for name, *_ in turns}


@pytest.mark.parametrize("write", TRANSCRIPTS)
@few
@given(talk=talks)
def test_turns_read_back_from_any_transcript(tmp_path_factory, write, talk):
    folder, turns = tmp_path_factory.mktemp("talk"), turns_of(talk)
    (folder / "tape.wav").touch()
    write(folder / "tape", tiers_of(turns))
    corpus = isogloss.read_corpus(folder, tiers="*")
    assert sorted(rows(corpus, "speaker", "start", "end", "text")) == sorted(turns)
    assert set(corpus.table["path"]) == {str(folder / "tape.wav")}


@pytest.mark.parametrize("write", TABLES)
@few
@given(talk=talks, dialect=sentences)
def test_clips_read_back_from_any_table(tmp_path_factory, write, talk, dialect):
    folder, columns = tmp_path_factory.mktemp("table"), ["speaker", "start", "end", "text"]
    table = pd.DataFrame(turns_of(talk), columns=columns).assign(path="a.wav", dialect=dialect)
    corpus = isogloss.read_corpus(write(folder / "corpus", table))
    assert rows(corpus, *table) == table.assign(path=str(folder / "a.wav")).to_numpy().tolist()


@pytest.mark.parametrize("write", SITES)
@few
@given(st.dictionaries(words, st.tuples(st.integers(-89, 89), st.integers(-179, 179)), min_size=1))
def test_sites_read_back_from_any_sheet(tmp_path_factory, write, sites):
    sites = {name: (north + 0.25, east - 0.125) for name, (north, east) in sites.items()}
    table = pd.DataFrame({"site": list(sites), "speaker": list(sites), "text": "ja"})
    sheet = write(tmp_path_factory.mktemp("sites") / "sites", sites)
    found = rows(isogloss.read_corpus(table, sheets=sheet), "site", "latitude", "longitude")
    assert found == [[name, *place] for name, place in sites.items()]


@pytest.mark.parametrize("write", TRANSCRIPTS)
def test_a_damaged_transcript_gives_sound_turns_or_a_clear_error(tmp_path, write):
    path = write(tmp_path / "tape", {"ANNA": [(1, 2.5, "ja då")], "BORG": [(3, 4, "nei")]})
    content, rng, outcomes = path.read_bytes(), np.random.default_rng(0), []
    for at in rng.integers(len(content), size=20):
        path.write_bytes(content[:at] + rng.bytes(2) + content[at + rng.integers(200) :])
        with suppress(isogloss.InputError):
            table = isogloss.read_corpus(path, tiers="*").table
            outcomes.append("start" not in table or (table["start"] <= table["end"]).all())
    assert all(outcomes)
    assert len(outcomes) < 20
