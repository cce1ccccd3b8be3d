import openpyxl
import pandas as pd
import pytest
from helpers import kinds, message, rows, textgrid, touch

import isogloss


def book(path, *lines, merges=(), formats=None):
    workbook = openpyxl.Workbook()
    for line in lines:
        workbook.active.append(line)
    for area in merges:
        workbook.active.merge_cells(area)
    for cell, shown in (formats or {}).items():
        workbook.active[cell].number_format = shown
    workbook.save(path)
    return path


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "=VLOOKUP(A3,B:C,2)"])
def test_a_failed_formula_is_named_and_is_no_label(tmp_path, cell):
    lines = ["speaker", "dialect", "text"], ["a", "North", "ja"], ["b", cell, "nei"]
    corpus = isogloss.read_corpus(book(tmp_path / "a.xlsx", *lines))
    assert list(corpus.table["dialect"]) == ["North", ""]
    assert "row 3" in message(corpus.findings, "error-cells")


def test_ids_are_read_as_the_workbook_shows_them(tmp_path):
    lines = ["speaker", "text"], [2.1, "a"], [2.1, "b"], [7, "c"]
    path = book(tmp_path / "a.xlsx", *lines, formats={"A3": "0.00", "A4": "000"})
    assert list(isogloss.read_corpus(path).table["speaker"]) == ["2.1", "2.10", "007"]


def test_a_merge_fills_all_its_cells(tmp_path):
    lines = ["speaker", "text", "site", "dialect"], ["a", "ja", "Voss"], ["b", "nei"]
    corpus = isogloss.read_corpus(book(tmp_path / "a.xlsx", *lines, merges=["C2:D3"]))
    assert rows(corpus, "site", "dialect") == [["Voss", "Voss"]] * 2


def test_zero_zero_is_no_place():
    table = pd.DataFrame(
        {
            "speaker": ["a", "b"],
            "site": ["Voss", "Lom"],
            "lat": [0, 0],
            "lon": [9.5, 0],
            "text": "x",
        }
    )
    corpus = isogloss.read_corpus(table)
    assert list(corpus.table["longitude"].isna()) == [False, True]
    assert "Lom" in message(corpus.findings, "no-position")


@pytest.mark.parametrize(
    "times",
    ["offset,duration\n1.5,2", "onset,offset\n1.5,3.5", "start_ms,Duration (ms)\n1500,2000"],
)
def test_a_span_is_honoured_however_it_is_given(tmp_path, times):
    (tmp_path / "a.csv").write_text("path,speaker," + times.replace("\n", "\na.wav,s,"))
    assert rows(isogloss.read_corpus(tmp_path / "a.csv"), "start", "end") == [[1.5, 3.5]]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", ["四川话", "东北官话"]),
        ("cp1250", ["śląski", "małopolski"]),
        ("cp1251", ["вологодский", "рязанский"]),
        ("cp1252", ["Tromsø", "Zürich"]),
        ("utf-16", ["Łódź", "粤语"]),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_a_code_page_is_found_or_named(tmp_path, encoding, labels, named):
    text = "speaker,dialect,text\n" + "".join(f"{n},{x},a\n" for n, x in enumerate(labels))
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    corpus = isogloss.read_corpus(tmp_path / "a.csv", encoding=encoding if named else None)
    assert list(corpus.table["dialect"]) == labels
    is_guess = not named and encoding != "utf-16"
    assert ("encoding" in kinds(corpus.findings)) == is_guess


def test_common_voices_accents_are_one_label_in_any_order(tmp_path):
    (tmp_path / "validated.tsv").write_text(
        "client_id\tpath\tup_votes\tdown_votes\taccents\n"
        "a\t1.mp3\t2\t0\tWelsh,India and South Asia (India, Pakistan)\n"
        "b\t2.mp3\t2\t0\tIndia and South Asia (India, Pakistan),Welsh\n"
    )
    labels = set(isogloss.read_corpus(tmp_path).table["dialect"])
    assert labels == {"India and South Asia (India, Pakistan),Welsh"}


def test_a_spontaneous_release_of_common_voice(tmp_path):
    (tmp_path / "ss-corpus-sco.tsv").write_text(
        "client_id\taudio_file\tprompt_id\ttranscription\tvotes\taccents\n"
        "a\t1.mp3\t4\taye\t1\tDoric\n"
    )
    found = rows(isogloss.read_corpus(tmp_path), "path", "speaker", "dialect", "text")
    assert found == [[str(tmp_path / "audios/1.mp3"), "a", "Doric", "aye"]]


def test_parquet_with_the_audio_inside(tmp_path, model, unheard):
    clip = unheard.clips()[0]
    audio = {"bytes": clip.audio.read_bytes(), "path": "../../up.opus"}
    table = pd.DataFrame({"audio": [audio], "speaker_id": [7]})
    table.to_parquet(tmp_path / "test-00000-of-00001.parquet")
    corpus = isogloss.read_corpus(tmp_path)
    assert rows(corpus, "speaker", "split") == [["7", "test"]]
    assert corpus.clips()[0].audio.read_bytes() == audio["bytes"]
    assert model.predict_speakers(corpus)[0].status == "ok"


def test_a_sheet_keyed_by_recording_and_speaker(tmp_path):
    for name in "ab":
        touch(tmp_path, f"tapes/{name}.wav")
        textgrid(
            tmp_path / f"tapes/{name}.TextGrid", {"Kari": [(0, 1, "x")], name * 3: [(1, 2, "y")]}
        )
    (tmp_path / "who.txt").write_text(
        "file  speaker  dialect\na     aaa      Inner Sogn\na     Kari\nb     bbb      Voss\n"
    )
    corpus = isogloss.read_corpus(tmp_path / "tapes", sheets=tmp_path / "who.txt")
    assert sorted(rows(corpus, "recording", "speaker", "dialect")) == [
        ["a", "Kari", ""],
        ["a", "aaa", "Inner Sogn"],
        ["b", "Kari", ""],
        ["b", "bbb", "Voss"],
    ]


def test_two_sheets_may_both_call_their_key_code(tmp_path):
    textgrid(tmp_path / "tapes/KPC01.TextGrid", {"BO021": [(0, 1, "x")]})
    (tmp_path / "talks.csv").write_text("code,topic\nKPC01,food\n")
    (tmp_path / "people.csv").write_text("code,dialect\nBO021,North\n")
    corpus = isogloss.read_corpus(tmp_path / "tapes", sheets=sorted(tmp_path.glob("*.csv")))
    assert rows(corpus, "speaker", "dialect", "topic") == [["BO021", "North", "food"]]


def test_a_file_is_found_without_its_suffix(tmp_path):
    touch(tmp_path, "Tape.1.WAV", "Tape.1.txt")
    (tmp_path / "a.csv").write_text("file,speaker\ntape.1,a\n")
    assert rows(isogloss.read_corpus(tmp_path / "a.csv"), "path") == [
        [str(tmp_path / "Tape.1.WAV")]
    ]


def test_a_pattern_reads_columns_from_names(tmp_path):
    touch(tmp_path, "west/voss_1_hus.wav", "east/lom_1_hus.wav", "east/test.wav")
    corpus = isogloss.read_corpus(tmp_path, pattern="{dialect}/{site}_{speaker}_{item}")
    assert corpus.table["speaker"].nunique() == 2
    assert rows(corpus, "dialect", "site", "item") == [
        ["east", "lom", "hus"],
        ["west", "voss", "hus"],
    ]
    assert "east/test" in message(corpus.findings, "unmatched")


def test_a_name_that_fits_a_pattern_in_two_ways_is_refused(tmp_path):
    touch(tmp_path, "mo_rana_12_hus.wav")
    with pytest.raises(isogloss.InputError, match="fits the pattern as"):
        isogloss.read_corpus(tmp_path, pattern="{site}_{speaker}_{item}")
    corpus = isogloss.read_corpus(tmp_path, pattern="{site}_{speaker:d}_{item}")
    assert rows(corpus, "site", "speaker") == [["mo_rana", "12"]]


@pytest.mark.parametrize(
    "sheet",
    [
        "site,lat,NS,lon,EW\nVoss,51.5,S,6.5,W\nLom,1,N,2,E",
        "site,Latitude (S),Longitude (W)\nVoss,51.5,6.5\nLom,1,2",
        "id,site,lat,lon\n2,Voss,-51.5,-6.5\n1,Lom,1,2",
    ],
)
def test_a_sheet_of_sites_places_its_speakers(tmp_path, sheet):
    table = pd.DataFrame({"speaker": [1, 2], "site": ["Voss", "Lom"], "text": "ja"})
    (tmp_path / "sites.csv").write_text(sheet)
    corpus = isogloss.read_corpus(table, sheets=tmp_path / "sites.csv")
    assert rows(corpus, "site", "latitude", "longitude")[0] == ["Voss", -51.5, -6.5]


def test_times_that_are_not_read_are_named():
    table = pd.DataFrame({"path": ["a.wav"], "speaker": "a", "start_sample": 16_000})
    assert "start_sample" in message(isogloss.read_corpus(table).findings, "unused-column")
