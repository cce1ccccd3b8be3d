import datetime
import json
import unicodedata

import openpyxl
import pandas as pd
import pytest
from helpers import message
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.corpus.numbers import parse_degrees

CLEAN = """path,speaker,dialect,site,latitude,longitude,start,end
audio/a.wav,007,NA,Görz,47.5,-13.25,1.5,63.25
audio/b.wav,7,Tyrol,Ål,-10.75,8.5,0,2
"""
SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace(",wav", ".wav")
    .encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "headings": CLEAN.replace("speaker", "Speaker ").replace("latitude", "LAT").encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "title": ("Fieldwork 2024, speaker list\n\n" + CLEAN).encode(),
    "windows paths": CLEAN.replace("/", "\\").encode(),
    "degrees and minutes": CLEAN.replace("47.5", "47°30′N")
    .replace("-13.25", "W 13 15")
    .replace("63.25", "1:03.25")
    .encode(),
}


def read(tmp_path, content, name="corpus.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return isogloss.read_corpus(tmp_path / name, **options)


def cells(corpus):
    return corpus.table.drop(columns="_origin").to_dict("list")


def test_ids_and_labels_stay_text(tmp_path):
    table = cells(read(tmp_path, CLEAN))
    assert (table["speaker"], table["dialect"]) == (["007", "7"], ["NA", "Tyrol"])
    assert (table["longitude"], table["end"]) == ([-13.25, 8.5], [63.25, 2])
    assert table["path"][0] == str(tmp_path / "audio/a.wav")


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    assert cells(read(tmp_path, content)) == cells(read(tmp_path, CLEAN))


def test_a_workbook_and_a_dataframe_read_like_the_clean_table(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in (
        ["Informants"],
        [],
        ["Path", "Speaker", "Dialect", "Start", "End"],
        ["audio/a.wav", 7, "NA", 1.5, datetime.time(0, 1, 3, 250_000)],
        ["audio/b.wav", 7, "Tyrol", 0, 2],
    ):
        book.active.append(row)
    book.active["B4"].number_format = "000"
    for row in (
        ["Speaker", "Site", "Latitude", "Longitude"],
        ["007", "Görz", 47.5, -13.25],
        [7, "Ål", -10.75, 8.5],
    ):
        (book["people"] if "people" in book else book.create_sheet("people")).append(row)
    book.save(tmp_path / "corpus.xlsx")
    clean = read(tmp_path, CLEAN)
    assert cells(clean).items() <= cells(isogloss.read_corpus(tmp_path / "corpus.xlsx")).items()
    assert cells(isogloss.read_corpus(clean.table)) == cells(clean)
    numbered = pd.DataFrame({"text": ["a", "b"], "speaker": [7, 8], "dialect": [1, None]})
    assert cells(isogloss.read_corpus(numbered))["dialect"] == ["1", ""]


def test_near_identical_labels_become_one_class_with_a_finding(tmp_path):
    corpus = read(tmp_path, "text,speaker,dialect\na,1,Tyrol\nb,2,tyrol \nc,3,Tyrol\n")
    assert set(corpus.table["dialect"]) == {"Tyrol"}
    assert "'Tyrol' = 'tyrol'" in message(corpus.findings, "spellings")


def test_an_open_quote_swallows_no_row(tmp_path):
    rows = "client_id\tpath\tsentence\tup_votes\tdown_votes\taccent\n"
    rows += 'a\t1.mp3\t"Come in\t2\t0\tus\nb\t2.mp3\tShe said "no"\t2\t0\t\n'
    table = cells(read(tmp_path, rows, "validated.tsv"))
    assert (table["text"], table["dialect"]) == (['"Come in', 'She said "no"'], ["us", ""])
    assert table["path"][0] == str(tmp_path / "clips/1.mp3")
    with pytest.raises(isogloss.InputError, match="row 2: a quote opens"):
        read(tmp_path, 'speaker,dialect,text\na,x,"Come in\nb,y,No\n')


def test_check_lists_every_fault_with_its_row(cli, tmp_path):
    rows = [
        "path,speaker,site,latitude,longitude,start,end",
        "a.wav,a,Wien,48.2,16.4,,",
        "b.wav,b,Wien,47.0,16.4,,",
        "c.wav,c,Graz,470.7,15.4,,",
        "d.wav,,Linz,48.3,14.3,,",
        "e.wav,e,Linz,,,5,2",
        "f.wav,f,Ried,48.2,,,",
    ]
    with pytest.raises(isogloss.InputError, match=r"row 4: latitude 470\.7 is outside"):
        read(tmp_path, "\n".join(rows))
    status, out, _ = cli("check", tmp_path / "corpus.csv", "--json")
    messages = "\n".join(finding["message"] for finding in json.loads(out)["findings"])
    assert status == 1
    for expected in (
        "row 2: ",
        "row 3: site 'Wien'",
        "row 4: lat",
        "row 5: the speaker",
        "row 6: the clip ends",
        "row 7: it has only one",
    ):
        assert expected in messages


def test_columns_can_be_named_and_rows_selected(tmp_path):
    content = "Datei;Sprecher;Stil\na.wav;1;frei\nb.wav;2;gelesen\nc.wav;3;Frei\n"
    columns = {"path": "Datei", "speaker": "Sprecher"}
    assert cells(read(tmp_path, content, columns=columns, where="stil=frei"))["speaker"] == [
        "1",
        "3",
    ]
    assert cells(read(tmp_path, content, columns=columns, where=["stil!=frei"]))["speaker"] == ["2"]
    with pytest.raises(isogloss.InputError, match="frei, gelesen"):
        read(tmp_path, content, columns=columns, where={"stil": "free"})
    with pytest.raises(isogloss.InputError, match="--column path="):
        read(tmp_path, content)


def test_sheets_join_and_list_the_ids_that_do_not(tmp_path):
    (tmp_path / "people.csv").write_text("ID,Site\nanna,Wien\nberta,Graz\n")
    (tmp_path / "sites.csv").write_text("site;lat;lon\nWien;48,2;16,4\nGraz;47,1;15,4\n")
    corpus = read(
        tmp_path,
        "path,speaker\na.wav,Anna\nb.wav,Carl\n",
        sheets=[tmp_path / "sites.csv", tmp_path / "people.csv"],
    )
    assert corpus.table["latitude"][0] == 48.2
    assert "Only in the corpus: Carl. Only on the sheet: berta" in message(
        corpus.findings, "unjoined"
    )


def test_a_file_name_is_found_in_either_unicode_form(tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "Jürg.wav")).touch()
    assert read(tmp_path, "path,speaker\nJürg.wav,a\n").clips()[0].audio.is_file()


def test_too_many_rows_are_refused(tmp_path):
    with pytest.raises(isogloss.InputError, match="more than 1,000,000 rows"):
        read(tmp_path, "text,speaker\n" + "a,b\n" * 1_100_000)


@given(
    st.integers(0, 179),
    st.integers(0, 59),
    st.integers(0, 599),
    st.booleans(),
    st.sampled_from(
        ["{d}°{m}'{s}\"{side}", "{side} {d} {m} {s}", "{sign}{d}:{m}:{s}", "{d}° {m}′ {s}″ {side}"]
    ),
)
def test_degrees_minutes_and_seconds_in_any_style(degrees, minutes, tenths, west, style):
    text = style.format(
        d=degrees, m=minutes, s=f"{tenths // 10},{tenths % 10}", side="EW"[west], sign="-" * west
    )
    expected = (degrees + minutes / 60 + tenths / 36_000) * (-1) ** west
    assert parse_degrees(text, "longitude") == pytest.approx(expected)


def test_misspelt_options_do_not_pass_silently(tmp_path):
    with pytest.raises(isogloss.InputError, match="no column `Sprecher`"):
        read(tmp_path, CLEAN, columns={"speaker": "Sprecher"})
    assert "tirol" in message(read(tmp_path, CLEAN, where="dialect!=Tirol").findings, "unmatched")


def test_a_sheets_fault_is_named_by_its_own_row(tmp_path):
    (tmp_path / "people.csv").write_text("speaker,latitude,longitude\na,47,13\nb,,14\n")
    with pytest.raises(isogloss.InputError, match=r"^\S*people.csv, row 3: it has only one[^\n]*$"):
        read(tmp_path, "path,speaker\n1.wav,a\n2.wav,b\n3.wav,b\n", sheets=tmp_path / "people.csv")


def test_check_notices_similar_labels_and_swapped_coordinates():
    table = {
        "text": "ja",
        "speaker": list("abcde"),
        "dialect": ["Zürich", "Zurich", "Bern", "Bern", "Bern"],
        "latitude": [47.4, 47.3, 46.9, 46.8, 7.6],
        "longitude": [8.5, 8.6, 7.4, 7.5, 46.7],
    }
    findings = isogloss.check(pd.DataFrame(table)).findings
    assert "'Zürich' and 'Zurich'" in message(findings, "similar-labels")
    assert "row 4" in message(findings, "swapped-coordinates")
