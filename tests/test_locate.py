import zipfile

import pandas as pd
import pytest
from helpers import message

import isogloss

PLACES = [
    ("Nordvik", 60.0, 5.0, 900),
    ("Storesand", 60.1, 5.1, 900),
    ("Langeland", 60.2, 5.0, 900),
    ("Fiskebøl", 60.1, 4.9, 900),
    ("Sandnes", 60.0, 5.2, 100),
    ("Sandnes", 69.0, 29.0, 2000),
    ("Kvitneset", 60.3, 5.2, 300),
]


@pytest.fixture
def country(tmp_path):
    lines = (
        "\t".join(map(str, [1, name, name, "", north, east, "P", "PPL", "NO", *[""] * 5, people]))
        for name, north, east, people in PLACES
    )
    with zipfile.ZipFile(tmp_path / "NO.zip", "w") as archive:
        archive.writestr("NO.txt", "\n".join(lines))
    return tmp_path / "NO.zip"


def test_sites_are_placed_guessed_or_left_empty(cli, tmp_path, country):
    sure = ["Nordvik", "STORESAND", "Langeland", "Fiskebøl"] * 2
    names = [*sure, "Sandnes", "Qvitnesset", "Ukjendeplass"]
    table = pd.DataFrame({"speaker": range(len(names)), "site": names, "text": "ja"})
    sheet, out = tmp_path / "people.csv", tmp_path / "sites.csv"
    table.rename(columns={"site": "Stad"}).to_csv(sheet, index=False)
    command = "locate", sheet, "--gazetteer", country, "--column", "site=Stad", "--out", out
    assert cli(*command)[0] == 0

    found = pd.read_csv(out, index_col="site")
    assert list(found["latitude"].fillna(0)) == [60, 60.1, 60.2, 60.1, 60, 60.3, 0]
    assert found["place_doubt"].iloc[4:].notna().all()
    assert "Sandnes (69.0000, 29.0000)" in found.at["Sandnes", "place_candidates"]
    corpus = isogloss.read_corpus(table, sheets=out)
    assert corpus.table["latitude"].count() == 10
    assert "Qvitnesset" in message(corpus.findings, "unchecked-places")
    assert "would be lost" in cli(*command)[2]


def test_a_given_position_stays_and_helps_to_choose(country):
    sheet = pd.DataFrame({"site": ["Home", "Sandnes"], "lat": [60.4, None], "lon": [5.5, None]})
    assert list(isogloss.locate(sheet, gazetteer=country)["latitude"]) == [60.4, 60]


def test_the_packaged_places_are_those_of_the_country():
    found = isogloss.locate(pd.DataFrame({"village": ["Trondheim", "Tromsø"]}), "no")
    assert found["latitude"].round().tolist() == [63, 70]
    assert found["place_doubt"].tolist() == ["", ""]
