"""Interviews with several informants: their voices, their roles and their labels."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import PLAYED, browser_page, changed, kinds, voice, write_audio
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.audio.clip import Clip
from isogloss.audio.decode import read
from isogloss.base.arrays import unit_length
from isogloss.corpus.splits import people
from isogloss.diarization.diarizer import Diarization
from isogloss.diarization.roles import assign_roles

NO_SAMPLES = np.zeros((0, 256))


@pytest.fixture(scope="module")
def pair(accents, tmp_path_factory):
    """A Scot talks for 10 s and an American for 8. The sheet does not say which is which."""
    folder = tmp_path_factory.mktemp("pair")
    scot, other = (voice(accents, f"synthetic-{city}-00") for city in ("edinburgh", "omaha"))
    write_audio(folder / "tapes/talk.wav", np.append(scot[:192_000], other[:128_000]))
    (folder / "sheet.csv").write_text(
        "recording,speaker,dialect,year\ntalk,<b>Hank,American,1996\ntalk,Moira,Scottish,1996\n"
    )
    corpus = isogloss.read_corpus(folder / "tapes", sheets=folder / "sheet.csv", interviews=True)
    return folder, isogloss.prepare(corpus, folder / "out", voices=2)


def corrected(cli, folder, tmp_path, *options, **columns):
    shutil.copytree(folder, tmp_path / "copy")
    path = tmp_path / "copy/out/recordings.csv"
    pd.read_csv(path).assign(**columns).to_csv(path, index=False, sep=";")
    status, _, errors = cli("prepare", path, "--out", tmp_path / "new", *options)
    return isogloss.read_corpus(tmp_path / "new").table if status == 0 else errors


def test_voices_get_only_the_labels_that_the_informants_share(pair):
    table = pair[1].corpus.table
    assert (table["speaker"].nunique(), set(table["year"])) == (2, {"1996"})
    assert "dialect" not in table
    assert "which-voice" in kinds(pair[1].findings)


@pytest.mark.parametrize("with_sheet", [False, True])
def test_a_named_voice_gets_its_labels_without_a_second_listening(
    cli, pair, tmp_path, monkeypatch, with_sheet
):
    monkeypatch.setattr("isogloss.diarization.listening.read_blocks", None)
    options = ["--sheet", pair[0] / "sheet.csv"] * with_sheet
    table = corrected(cli, pair[0], tmp_path, *options, speaker=["moira", "<b>Hank"])
    assert table.groupby("dialect")["start"].min().round().to_dict() == {
        "American": 10,
        "Scottish": 0,
    }


def test_a_second_correction_brings_the_new_ids_labels(cli, pair, tmp_path):
    stale = {"speaker": ["Moira", "<b>Hank"], "dialect": ["American", "Scottish"]}
    table = corrected(cli, pair[0], tmp_path, **stale)
    assert set(table["dialect"][table["speaker"] == "Moira"]) == {"Scottish"}


def test_two_voices_with_one_id_become_one_speaker(cli, pair, tmp_path):
    table = corrected(cli, pair[0], tmp_path, speaker="talk/informant 1")
    assert table["speaker"].nunique() == len(pd.read_csv(tmp_path / "new/recordings.csv")) == 1
    assert table["end"].max() > 17


def test_a_role_is_corrected_in_the_table(cli, pair, tmp_path):
    table = corrected(cli, pair[0], tmp_path, role=["Interviewer", "informant"])
    assert table["start"].min() > 10
    assert len(pd.read_csv(tmp_path / "new/recordings.csv")) == 2


def test_a_misspelt_role_is_named(cli, pair, tmp_path):
    assert "row 3: its `role`" in corrected(cli, pair[0], tmp_path, role=["informant", "informnt"])


def test_the_report_plays_each_voice(pair):
    with browser_page() as (page, requests, errors):
        page.add_init_script(PLAYED)
        page.goto((pair[0] / "out/report.html").as_uri())
        assert "<b>Hank (American, 1996)" in page.inner_text("article")
        page.locator(".voice.informant").last.locator("button").first.click()
        page.wait_for_function("played.length")
        assert page.evaluate("played[0].peak") > 0.05
        assert (len(requests), errors) == (1, [])


def test_speakers_who_are_held_out_together_share_a_fold(accents):
    few = accents.select(accents.table["speaker"].str.endswith(("00", "01", "02", "03")))
    linked = changed(few, held_out_with=few.table["speaker"].str[-2:])
    answers = isogloss.evaluate(linked, "fast", targets="dialect", folds=2).predictions
    assert (answers.groupby(answers["speaker"].str[-2:])["fold"].nunique() == 1).all()


@pytest.fixture(scope="module")
def sogndal(data, tmp_path_factory):
    """A tape's two sides, and two other interviews by the same interviewer."""
    folder = tmp_path_factory.mktemp("sogndal")
    for name, source, *span in [
        ("side a", "19og20", 0, 100),
        ("side b", "19og20", 100, 190),
        ("girls", "23og24", 0, 120),
        ("boys", "29og30", 0, 120),
    ]:
        tape = Clip(data / f"sogndal/interviews/inf_{source}.opus", *span)
        write_audio(folder / f"{name}.wav", read(tape))
    return folder


def test_real_interviews_keep_both_informants_and_join_a_tapes_sides(sogndal, tmp_path):
    prepared = isogloss.prepare(sogndal, tmp_path / "out", informants=2)
    assert prepared.recordings.groupby("recording").size().tolist() == [2] * 4
    dropped = prepared.voices[prepared.voices["role"] != "informant"]
    assert len(dropped) >= 3
    assert (dropped["speech_s"] < 30).all()
    table = prepared.corpus.table
    sides = table.groupby(people(table))["recording"].agg(lambda names: tuple(sorted(set(names))))
    assert sorted(sides) == [("boys",), ("girls",), ("side a", "side b")]
    labels = {
        line.split()[7] for line in (tmp_path / "out/turns/girls.rttm").read_text().splitlines()
    }
    assert labels == {"informant_1", "informant_2", "interviewer"}


def test_each_voice_of_a_real_interview_has_its_role(cli, model_folder, sogndal):
    out = cli("predict", model_folder, sogndal / "boys.wav", "--each-voice", "--json")[1]
    roles = [json.loads(line)["role"] for line in out.splitlines()]
    assert roles == ["informant", "informant", "interviewer"]


def talk(rng, *voices):
    """Each voice is its embedding and the length of its turns. The longest come first."""
    voices = sorted(voices, key=lambda voice: -voice[1])
    turns = [np.arange(10)[:, None] * 60.0 + [0, length_s] for _, length_s in voices]
    noise = rng.normal(0, 0.01, (len(voices), 256))
    return Diarization(turns, unit_length(np.array([own for own, _ in voices]) + noise))


def kept(recordings):
    roles = assign_roles(recordings, [None] * len(recordings), [()] * len(recordings), NO_SAMPLES)
    return [[role.name == "informant" for role in own] for own in roles]


@given(st.integers(0, 999), st.lists(st.floats(2, 30), min_size=3, max_size=8))
def test_a_recurring_interviewer_is_dropped_however_much_she_talks(seed, lengths):
    rng = np.random.default_rng(seed)
    asker, *others = unit_length(rng.normal(size=(9, 256)))
    pairs = zip(lengths, others, strict=False)
    found = kept([talk(rng, (asker, length_s), (other, 10.0)) for length_s, other in pairs])
    assert found == [[length_s < 10, length_s >= 10] for length_s in lengths]


@given(st.integers(0, 999), st.integers(2, 4), st.booleans())
def test_a_recurring_informant_is_kept(seed, visits, same_interviewer):
    rng = np.random.default_rng(seed)
    informant, *askers = unit_length(rng.normal(size=(5, 256)))
    askers = askers[:1] * visits if same_interviewer else askers[:2]
    found = kept([talk(rng, (informant, 20.0), (asker, 3.0)) for asker in askers])
    assert found == [[True, False]] * len(askers)
