import gzip
import json
import re

import pandas as pd
import pytest
from helpers import kinds, message, rows, textgrid, touch

import isogloss
from isogloss.corpus.annotations import read_tiers

ELAN = """<?xml version="1.0" encoding="UTF-8"?>{doctype}
<ANNOTATION_DOCUMENT><HEADER>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/old/tape%201.wav" TIME_ORIGIN="1000"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="290"/>
<TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="1910"/></TIME_ORDER>
<TIER TIER_ID="ref" PARTICIPANT="Anna"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>001</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="orth" PARTICIPANT="Anna" PARENT_REF="ref"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_textgrid_with_ipa_in_any_encoding(tmp_path, encoding):
    path = textgrid(
        tmp_path / "anna.TextGrid",
        {"words": [(0, 1, ""), (1, 2.5, 'ʃtɔɐ̯ "ŋ"!')]},
        encoding=encoding,
    )
    assert rows(isogloss.read_corpus(path), "speaker", "start", "end", "text") == [
        ["anna", 1, 2.5, 'ʃtɔɐ̯ "ŋ"!']
    ]


def test_elan_offsets_references_and_media(tmp_path):
    touch(tmp_path, "tape 1.wav")
    (tmp_path / "a.eaf").write_text(ELAN.format(doctype="", text="hallo"))
    corpus = isogloss.read_corpus(tmp_path / "a.eaf", tiers="orth")
    assert rows(corpus, "path", "speaker", "start", "end", "text") == [
        [str(tmp_path / "tape 1.wav"), "Anna", 1.29, 2.91, "hallo"]
    ]
    with pytest.raises(isogloss.InputError, match=r"--tier.*'orth' \(Anna\)"):
        isogloss.read_corpus(tmp_path / "a.eaf")


def test_an_xml_entity_is_never_expanded(tmp_path):
    (tmp_path / "a.eaf").write_text(
        ELAN.format(doctype='<!DOCTYPE x [<!ENTITY e "boom">]>', text="&e;")
    )
    with pytest.raises(isogloss.InputError, match="never expanded"):
        isogloss.read_corpus(tmp_path / "a.eaf", tiers="orth")


def test_a_tier_called_inf_is_another_informant_in_each_file(tmp_path):
    for name in ("anna", "berta", "carl"):
        touch(tmp_path, f"tapes/{name}.wav")
        textgrid(tmp_path / f"tapes/{name}.TextGrid", {"INT": [(0, 1, "?")], "INF": [(1, 2, "ja")]})
    (tmp_path / "people.csv").write_text("speaker,dialect\nanna,N\nberta,S\ndora,S\n")
    corpus = isogloss.read_corpus(tmp_path / "tapes", tiers="inf*", sheets=tmp_path / "people.csv")
    assert rows(corpus, "speaker", "dialect", "start") == [
        ["anna", "N", 1],
        ["berta", "S", 1],
        ["carl", "", 1],
    ]
    assert "corpus: carl. Only on the sheet: dora" in message(corpus.findings, "unjoined")
    with pytest.raises(isogloss.InputError, match="'INT' in 3"):
        isogloss.read_corpus(tmp_path / "tapes")

    (tmp_path / "tapes.csv").write_text("file,speaker\nanna.wav,A\nberta.wav,A\ncarl.wav,C\n")
    joined = isogloss.read_corpus(tmp_path / "tapes", tiers="INF", sheets=tmp_path / "tapes.csv")
    assert list(joined.table["speaker"]) == ["A", "A", "C"]


def test_a_tier_named_after_a_person_is_that_person_in_every_file(tmp_path):
    for number, name in enumerate(["Anna", "Anna", "Berta", "Carl"]):
        textgrid(tmp_path / f"{number}.TextGrid", {name: [(1, 2, "ja")]})
    assert list(isogloss.read_corpus(tmp_path).table["speaker"]) == [
        "Anna",
        "Anna",
        "Berta",
        "Carl",
    ]


def test_folders_of_dialects_and_speakers(tmp_path):
    touch(
        tmp_path,
        "north/01/a.wav",
        "north/01/b.WAV",
        "north/01/._a.wav",
        "south/01/a.flac",
        "south/02/a.mp3",
    )
    corpus = isogloss.read_corpus(tmp_path)
    assert rows(corpus, "dialect", "speaker") == [["north", "north/01"]] * 2 + [
        ["south", "south/01"],
        ["south", "02"],
    ]
    assert "namesakes" in kinds(corpus.findings)


def test_one_level_of_folders_does_not_say_who_speaks(tmp_path):
    touch(tmp_path, "north/a.wav", "south/b.wav")
    with pytest.raises(isogloss.InputError, match="speaker=recording"):
        isogloss.read_corpus(tmp_path)
    corpus = isogloss.read_corpus(tmp_path, columns={"speaker": "recording"})
    assert rows(corpus, "dialect", "speaker") == [["north", "a"], ["south", "b"]]


def test_an_audio_folder_with_splits(tmp_path):
    for split, name in (("train", "a"), ("test", "b")):
        touch(tmp_path, f"{split}/x.wav")
        (tmp_path / split / "metadata.jsonl").write_text(
            json.dumps({"file_name": "x.wav", "speaker_id": name})
        )
    assert rows(isogloss.read_corpus(tmp_path), "path", "speaker", "split") == [
        [str(tmp_path / "test/x.wav"), "b", "test"],
        [str(tmp_path / "train/x.wav"), "a", "train"],
    ]


def test_a_kaldi_directory_and_its_commands(tmp_path):
    touch(tmp_path, "audio/r1.wav", "data/train/wav.scp")
    files = {
        "wav.scp": "r1 audio/r1.wav",
        "segments": "u1 r1 0.5 2",
        "utt2spk": "u1 s1",
        "text": "u1 ja so",
        "spk2dialect": "s1 N",
    }
    for name, line in files.items():
        (tmp_path / "data/train" / name).write_text(line + "\n")
    corpus = isogloss.read_corpus(tmp_path / "data/train")
    assert rows(corpus, "path", "start", "end", "speaker", "text", "dialect") == [
        [str(tmp_path / "audio/r1.wav"), 0.5, 2, "s1", "ja so", "N"]
    ]
    (tmp_path / "data/train/wav.scp").write_text(f"r1 touch {tmp_path}/ran |\n")
    with pytest.raises(isogloss.InputError, match=r"line 1.*never runs"):
        isogloss.read_corpus(tmp_path / "data/train")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["file", "command", "url"])
def test_lhotse_manifests_and_their_commands(tmp_path, kind):
    items = {
        "recordings": {
            "id": "r",
            "sources": [{"type": kind, "channels": [0, 1], "source": "r.wav"}],
        },
        "supervisions": {
            "id": "u",
            "recording_id": "r",
            "start": 1,
            "duration": 2,
            "channel": 1,
            "speaker": "s",
            "custom": {"dialect": "N"},
        },
    }
    for name, item in items.items():
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(json.dumps(item).encode()))
    if kind == "file":
        assert rows(
            isogloss.read_corpus(tmp_path), "start", "end", "channel", "speaker", "dialect"
        ) == [[1, 3, 1, "s", "N"]]
    else:
        with pytest.raises(isogloss.InputError, match="never runs"):
            isogloss.read_corpus(tmp_path)


def test_real_annotation_files_have_their_documented_tiers(data):
    lines = re.findall(
        r"^\| `(\S+\.(?:eaf|exb|text[gG]rid))` \|.*\| (.*) \|$",
        (data / "formats/SOURCE.md").read_text("utf-8"),
        re.M | re.I,
    )
    assert len(lines) > 25
    for name, reading in lines:
        counts = {tier.name: len(tier.turns) for tier in read_tiers(data / "formats" / name)}
        expected = {tier: int(count) for tier, count in re.findall(r"`([^`]+)` (\d+)", reading)}
        assert expected.items() <= counts.items(), name


@pytest.mark.parametrize(
    ("name", "clips", "speakers", "quoted"),
    [
        ("formats/commonvoice/en_lone_quote.tsv", 250, 61, 1),
        ("formats/commonvoice/pl_lone_quotes.tsv", 711, 21, 74),
        ("formats/commonvoice/pt_csv_quoted.tsv", 100, 37, None),
        ("formats/audiofolder", 125, 4, None),
        ("formats/lhotse/ES2011a_sups.jsonl.gz", 348, 4, None),
        ("formats/rttm/debug.train.rttm", 77, 21, None),
        ("formats/rttm/sample.rttm", 10, 2, None),
        ("commonvoice/de", 100, 84, None),
        ("commonvoice/te", 119, 3, None),
    ],
)
def test_real_corpora_have_their_documented_sizes(data, name, clips, speakers, quoted):
    table = isogloss.read_corpus(data / name).table
    assert (len(table), table["speaker"].nunique()) == (clips, speakers)
    assert not table["text"].str.contains('""').any()
    assert quoted in (None, table["text"].str.startswith('"').sum())


def test_real_files_find_their_audio_despite_stale_names(data):
    cuts = isogloss.read_corpus(data / "formats/lhotse/ljspeech_cuts.json", no_speakers=True)
    abui = isogloss.read_corpus(data / "formats/eaf/abui_1.eaf")
    assert [clip.audio.is_file() for clip in cuts.clips() + abui.clips()] == [True] * 3
    assert rows(isogloss.read_corpus(data / "formats/derived"), "start", "end") == [[1.29, 2.91]]


def test_a_sheet_joins_by_the_column_that_names_the_recordings_but_never_by_numbers(tmp_path):
    for name in ("anna", "1", "2"):
        (tmp_path / f"{name}.wav").touch()
    named = pd.DataFrame({"Alter": [2, 1, 60], "Datei": ["Anna.WAV", "1.wav", "2.wav"]})
    table = isogloss.read_corpus(tmp_path, sheets=named, interviews=True).table
    assert dict(zip(table["speaker"], table["alter"], strict=True)) == {
        "1": "1",
        "2": "60",
        "anna": "2",
    }
    with pytest.raises(isogloss.InputError, match="no column to join by"):
        isogloss.read_corpus(tmp_path, sheets=named[["Alter"]], interviews=True)
