import numpy as np
import pytest
from helpers import kinds, message, rows, textgrid, touch, write_audio
from writers import chat, elan, tei

import isogloss

TALK = {"KARI": [(0, 1, "where from")], "OLA": [(1, 3, "the fjord")]}


@pytest.mark.parametrize(
    ("write", "roles"),
    [
        (chat, {"KARI": "Investigator", "OLA": "Informant"}),
        (chat, {"KARI": "Investigator"}),
        (tei, {"KARI": "interviewer"}),
    ],
)
def test_a_files_roles_leave_the_interviewer_out(tmp_path, write, roles):
    touch(tmp_path, "tape.wav")
    write(tmp_path / "tape", TALK, roles)
    corpus = isogloss.read_corpus(tmp_path)
    assert rows(corpus, "speaker", "start", "end") == [["OLA", 1, 3]]
    assert "tiers-left-out" in kinds(corpus.findings)


def test_nothing_in_a_folder_is_passed_over_in_silence(tmp_path, speech):
    touch(tmp_path, "a.wav", "a.docx", "notes.pdf")
    write_audio(tmp_path / "b.wav", speech).rename(tmp_path / "b.001")
    corpus = isogloss.read_corpus(tmp_path, columns={"speaker": "recording"})
    assert list(corpus.table["speaker"]) == ["a", "b"]
    assert "a.docx" in message(corpus.findings, "unread-transcripts")
    assert "notes.pdf" in message(corpus.findings, "passed-over")


@pytest.mark.parametrize(
    "mark", ["(.)", "(0.45)", "<pause>", "[laughter]", "{sil}", "#", "((lacht))"]
)
def test_a_pause_mark_is_neither_a_turn_nor_text(tmp_path, mark):
    path = textgrid(tmp_path / "a.TextGrid", {"OLA": [(0, 1, f"ja {mark} nei"), (1, 2, mark)]})
    assert rows(isogloss.read_corpus(path), "text") == [["ja nei"]]


def test_praats_backslash_codes_become_symbols(tmp_path):
    path = textgrid(tmp_path / "a.TextGrid", {"OLA": [(0, 1, r"\ng\ef\:f\o/ a\??")]})
    assert rows(isogloss.read_corpus(path), "text") == [[r"ŋɛːø a\??"]]


def test_praats_own_binary_and_chronological_files_are_read(tmp_path):
    from parselmouth.praat import call

    grid = call("Create TextGrid", 0, 4, "Åse bell", "bell")
    call(grid, "Insert boundary", 1, 1.5)
    call(grid, "Set interval text", 1, 2, 'ʃø 𝄞 "x"')
    call(grid, "Insert point", 2, 2, "ding")
    for form in ("binary", "chronological text"):
        call(grid, f"Save as {form} file", str(tmp_path / "a.TextGrid"))
        found = rows(isogloss.read_corpus(tmp_path / "a.TextGrid"), "tier", "start", "end", "text")
        assert found == [["Åse", 1.5, 4, 'ʃø 𝄞 "x"']]


@pytest.mark.parametrize("word", ["Sprecher ", "hablante_", "mzungumzaji", "говорящий "])
def test_numbered_roles_are_other_people_in_each_recording(tmp_path, word):
    for name in "ab":
        tiers = {f"{word}1": [(0, 1, "ja")], f"{word}2": [(1, 2, "nei")]}
        textgrid(tmp_path / f"{name}.TextGrid", tiers)
    assert isogloss.read_corpus(tmp_path, tiers="*").table["speaker"].nunique() == 4
    assert isogloss.read_corpus(tmp_path, tiers="*2").table["speaker"].nunique() == 2


def test_each_speaker_is_cut_from_their_own_file_at_its_offset(tmp_path):
    touch(tmp_path, "mic_ola.wav", "mic_kari.wav")
    elan(tmp_path / "talk", TALK, [("mic_ola.wav", 500), ("mic_kari.wav", 2000)])
    assert rows(isogloss.read_corpus(tmp_path, tiers="*"), "speaker", "path", "start") == [
        ["KARI", str(tmp_path / "mic_kari.wav"), 2],
        ["OLA", str(tmp_path / "mic_ola.wav"), 1.5],
    ]


@pytest.mark.parametrize(("leak", "channels"), [(0.1, [1, 0]), (1.0, None)])
def test_each_speaker_is_cut_from_the_channel_that_hears_them_best(
    tmp_path, speech, leak, channels
):
    first = np.arange(len(speech)) < 16_000
    sides = (speech * np.where(own, 1, leak).astype(np.float32) for own in (~first, first))
    write_audio(tmp_path / "talk.wav", *sides)
    table = isogloss.read_corpus(textgrid(tmp_path / "talk.TextGrid", TALK), tiers="*").table
    assert (list(table["channel"]) if "channel" in table else None) == channels


def test_a_missing_microphone_is_not_made_up_for_by_another(tmp_path):
    touch(tmp_path, "mic_ola.wav", "camera.mp4")
    elan(tmp_path / "talk", TALK, [("mic_ola.wav", 0), ("mic_kari.wav", 0), ("camera.mp4", 0)])
    assert rows(isogloss.read_corpus(tmp_path, tiers="*"), "speaker", "path") == [
        ["KARI", str(tmp_path / "mic_kari.wav")],
        ["OLA", str(tmp_path / "mic_ola.wav")],
    ]


def test_chat_has_a_turn_for_each_bullet_and_none_for_an_event(tmp_path):
    touch(tmp_path, "tape.wav")
    said = "first \x151000_2000\x15\n\tthen &=laughs more"
    chat(tmp_path / "tape", {"OLA": [(7, 8, said), (9, 10, "&=coughs"), (11, 12, "xxx")]})
    found = rows(isogloss.read_corpus(tmp_path), "start", "end", "text")
    assert found == [[1, 2, "first"], [7, 8, "then more"], [11, 12, ""]]


def test_overlap_with_the_interviewer_is_named(tmp_path):
    touch(tmp_path, "tape.wav")
    textgrid(tmp_path / "tape.TextGrid", {"INT": [(0, 4, "so")], "INF": [(1, 9, "[p]a")]})
    corpus = isogloss.read_corpus(tmp_path, tiers="INF")
    assert rows(corpus, "text") == [["[p]a"]]
    assert "3 s of INF" in message(corpus.findings, "overlap")
