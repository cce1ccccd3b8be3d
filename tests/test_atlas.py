import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import PLAYED, browser_page
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

import isogloss
from isogloss.base.arrays import unit_length
from isogloss.corpus.annotations import read_tiers
from isogloss.dialectometry.edits import edit_distances
from isogloss.dialectometry.warping import warped_distances

FORMS = {  # in the west, the middle and the east
    "house": ("hus", "haus", "hois"),
    "water": ("water", "wasser", "wotter"),
    "I": ("ik", "ich", "i"),
    "make": ("maken", "machen", "mocha"),
    "apple": ("appel", "apfel", "opfl"),
    "pound": ("pund", "pfund", "fund"),
}


def word_list(seed=0, forms=FORMS):
    """36 sites in three bands. Every item has some noise, and `noise` has nothing else."""
    rng = np.random.default_rng(seed)
    rows = [
        {
            "speaker": f"S{row}{column}",
            "site": f"S{row}{column}",
            "latitude": 50 + row / 3,
            "longitude": 8 + column / 2,
            "sex": "fm"[row % 2],
            "item": item,
            "text": ways[column // 2] + rng.choice(["", "", "", "e"])
            if ways
            else "".join(rng.choice(list("abc"), 4)),
        }
        for row, column in product(range(6), repeat=2)
        for item, ways in (forms | {"noise": None}).items()
    ]
    return pd.DataFrame(rows)


def gabmap(table, path, separator="\t", above="", encoding="utf-8"):
    wide = table.pivot(index="site", columns="item", values="text").rename_axis(index=None)
    path.write_text(above + wide.to_csv(sep=separator), encoding)
    return path


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas") / "atlas"
    return isogloss.distances(word_list(), by="sex", reference="site=S00", out=folder), folder


@given(st.lists(st.integers(1, 7), min_size=2, max_size=5), st.integers(0, 9))
def test_warping_finds_the_cheapest_path(lengths, seed):
    rng = np.random.default_rng(seed)
    frames = [unit_length(rng.normal(size=(length, 3))).astype("f4") for length in lengths]
    costs = 1 - frames[0] @ frames[-1].T
    total = np.pad(np.full(costs.shape, np.inf), (1, 0), constant_values=np.inf)
    total[0, 0] = 0
    for (i, j), cost in np.ndenumerate(costs):
        total[i + 1, j + 1] = cost + min(total[i, j] + cost, total[i, j + 1], total[i + 1, j])
    found = warped_distances(frames)
    assert found[0, -1] == found[-1, 0] == pytest.approx(total[-1, -1] / sum(costs.shape), abs=1e-4)


def test_like_sounds_cost_less_than_unlike_ones():
    plain, sounds = (
        edit_distances(["pat", "bat", "fat", "uat", "ˈpʰat"], e)[0] for e in ("plain", "sounds")
    )
    assert plain[1] == plain[2] == plain[3]
    assert 0 < sounds[4] <= sounds[1] < sounds[2] < sounds[3]


def test_transcriptions_give_the_mean_edit_distance_and_the_areas(drawn):
    atlas, folder = drawn
    wide = word_list().pivot(index="site", columns="item", values="text")
    expected = np.mean(
        list(map(Levenshtein.normalized_distance, wide.loc["S00"], wide.loc["S35"], strict=True))
    )
    assert atlas.sites.loc["S00", "S35"] == pytest.approx(expected, abs=1e-3)
    assert (
        pd.crosstab(atlas.places["area"], atlas.places["longitude"] // 1).max().tolist() == [12] * 3
    )
    away = pd.read_csv(folder / "reference-distances.csv").set_index("speaker")
    assert set(away) == {"distance", "noise", *FORMS}
    assert away.loc["S35", "distance"] == pytest.approx(expected, abs=1e-3)
    assert atlas.summary["cronbachs_alpha"] > 0.8
    assert atlas.causes["p"].iat[0] > 0.05 < atlas.causes["place"].iat[0]
    borders = pd.read_csv(folder / "borders.csv")
    parted = borders["site"].str[2].astype(int) // 2 != borders["neighbour"].str[2].astype(int) // 2
    assert borders["stability"][parted].min() > 0.8 > 0.2 > borders["stability"][~parted].max()


def test_only_items_that_follow_the_areas_mark_them(drawn):
    assert set(drawn[0].markers.query("passed")["item"]) == set(FORMS)
    for seed in range(3):
        assert not isogloss.distances(word_list(seed, dict.fromkeys(FORMS))).markers["passed"].any()


def test_a_column_that_drives_the_distances_and_a_stranger_are_named():
    table = word_list()
    table["text"] += np.where(table["sex"] == "f", "ja", "")
    table.loc[table["site"] == "S22", "text"] = "xxxxxx"
    atlas = isogloss.distances(table, by="sex")
    assert atlas.causes["p"].iat[0] < 0.05 < atlas.causes["beyond_place"].iat[0]
    assert atlas.informants["speaker"].iat[0] == "S22"


def test_missing_items_repeats_and_shared_sites_are_normal():
    table = word_list()
    table = pd.concat([table.sample(frac=0.8, random_state=0), table.head(30)])
    table["site"] = table["site"].str[2] + (table["site"].str[1].astype(int) // 3).astype(str)
    atlas = isogloss.distances(table.drop(columns=["latitude", "longitude"]), clusters=3)
    assert atlas.sites.shape == (12, 12)
    assert (
        atlas.places.groupby(atlas.places.index.str[0].astype(int) // 2)["area"].nunique().max()
        == 1
    )


@pytest.mark.parametrize(
    ("name", "separator", "above", "encoding"),
    [
        ("a.txt", "\t", "# A comment\n", "utf-8"),
        ("a.csv", ";", "My atlas\n\n", "utf-8-sig"),
        ("a.data", "\t", "", "utf-16"),
    ],
)
def test_gabmaps_table_is_known_by_its_content(name, separator, above, encoding, drawn, tmp_path):
    (tmp_path / "a.kml").write_bytes((drawn[1] / "sites.kml").read_bytes())
    atlas = isogloss.distances(gabmap(word_list(), tmp_path / name, separator, above, encoding))
    pd.testing.assert_frame_equal(atlas.sites, drawn[0].sites, atol=1e-5)
    assert atlas.outline
    assert atlas.places.loc["S35", "longitude"] == 10.5


def test_variants_meet_their_nearest_and_bad_tables_are_named(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "\ta\tb\tc\nX\thus / haus\tik\t\nY\thaus / hus\tik\tja\nZ\thus\tich\tja\n"
    )
    sites = isogloss.distances(path).sites
    assert sites.loc["X", "Y"] < 0.01 < sites.loc["X", "Z"]
    for text, cause in (
        ("\ta\tb\tc\nX\t1a\tb\tc\td\nY\ta\tb\tc\n", "row 2"),
        ("\ta\tb\tc\nX\ta\tb\tc\nX\ta\tb\tc\n", "two rows for 'X'"),
        ("\tX\tY\tZ\nX\t0\t1\t2\nY\t1\t0\t3\nZ\t2\t4\t0\n", "between Y and Z"),
        ("\ta\tb\tc\nX\t0\t1\t2\nY\t1\t0\t3\n", "'X' has no column"),
    ):
        path.write_text(text)
        with pytest.raises(isogloss.InputError, match=cause):
            isogloss.distances(path)


def test_what_is_written_reads_back_as_ready_differences(drawn, cli, tmp_path):
    atlas, folder = drawn
    table = folder / "site-distances.tsv"
    status, out, _ = cli(
        "distances", table, "--sheet", folder / "sites.kml", "--out", tmp_path, "--json"
    )
    assert (status, json.loads(out)["areas"]) == (0, 3)
    again = pd.read_csv(tmp_path / "site-distances.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(again, atlas.sites, atol=1e-5)
    assert "isogloss distances" in cli("evaluate", table)[2]


def test_the_page_shades_from_a_clicked_site_and_maps_each_word(drawn):
    atlas, folder = drawn
    with browser_page() as (page, requests, errors):
        page.goto((folder / "report.html").as_uri())
        assert page.locator(".map svg").count() == 7
        figure = page.locator("figure", has_text="Distance from one site")
        figure.get_by_label("Find a place").select_option("S35")
        with page.expect_download() as saved:
            figure.get_by_label("Save as GeoJSON").click()
        found = [f["properties"] for f in json.loads(saved.value.path().read_bytes())["features"]]
        (details,) = (own["details"] for own in found if own.get("name") == "S00")
        assert details == f"{atlas.sites.loc['S00', 'S35']:.3f} from S35"
        page.select_option("#item", "make")
        legend = " ".join(page.locator("#words svg text").all_text_contents())
        assert all(said in legend for said in ("maken", "mocha", "Isogloss"))
    assert (len(requests), errors) == (1, [])


def test_a_word_list_places_a_new_speaker(tmp_path):
    isogloss.train(word_list()).save(tmp_path)
    model, new = isogloss.load(tmp_path), word_list(1).query("site == 'S35' and item != 'I'")
    (found,) = model.predict_speakers(new[["speaker", "item", "text"]], min_familiarity=0)
    typed = model.predict_text("House = hus; water = water\nmake = maken", min_familiarity=0)
    assert typed["coordinates"].longitude < 9 < 9.7 < found["coordinates"].longitude
    with pytest.raises(isogloss.InputError, match="ITEM = FORM"):
        model.predict_text("hus water")


def test_recorded_words_agree_with_their_transcriptions_and_can_be_heard(data, tmp_path):
    corpus = isogloss.read_corpus(data / "dutch-words/items.csv")
    corpus = corpus.select(corpus.table["site"].isin(corpus.table["site"].unique()[::3]))
    atlas = isogloss.distances(corpus, out=tmp_path)
    theirs = pd.read_csv(data / "dutch-words/transcription-distances.tsv", sep="\t", index_col=0)
    pairs = np.triu_indices(len(atlas.sites), 1)
    ours, theirs = (
        t.loc[atlas.sites.index, atlas.sites.index].to_numpy()[pairs] for t in (atlas.sites, theirs)
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.65
    assert pd.read_csv(tmp_path / "phonetics.csv")["f1_hz"].between(150, 1100).all()
    with browser_page() as (page, _, errors):
        page.add_init_script(PLAYED)
        page.goto((tmp_path / "report.html").as_uri())
        page.locator("#variants button").first.click()
        page.wait_for_function("() => played.length === 1")
        page.locator("#words").get_by_label("Find a place").select_option("Aalten")
        page.wait_for_function("() => played.length === 2 && played[1].peak > 0.05")
    assert not errors


def test_tapes_are_cut_by_their_passage_and_read_back_from_their_tiers(data, tmp_path):
    corpus = isogloss.read_corpus(data / "accent-archive/rated.csv").select(np.array([70, 80, 90]))
    passage, out = data / "accent-archive/paragraph.txt", tmp_path / "out"
    atlas = isogloss.distances(corpus, items=passage, language="en", out=out)
    (tier,) = read_tiers(next(out.glob("textgrids/*")))
    assert [turn.text for turn in tier.turns][:3] == ["please", "call", "stella"]
    assert {"her", "her (2)"} <= set(atlas.distances.items.names)
    again = isogloss.distances(out / "tapes.csv")
    assert len(again.distances.items.names) > 40


def test_a_column_of_the_site_is_dealt_among_sites():
    table = word_list()
    table["site"] = table["site"].str[2] + (table["site"].str[1].astype(int) // 3).astype(str)
    table, rng = table.drop(columns=["latitude", "longitude"]), np.random.default_rng(0)
    deals = {
        f"recorder{n}": table["site"].map(
            {s: rng.choice(["a", "b"]) for s in table["site"].unique()}
        )
        for n in range(40)
    }
    atlas = isogloss.distances(table.assign(**deals), by=list(deals))
    assert (atlas.causes["p"] <= 0.05).mean() <= 0.125


def test_columns_and_tables_that_say_nothing_are_not_shown_as_findings():
    assert isogloss.distances(word_list(), by="site").causes["alone"].isna().all()
    with pytest.raises(isogloss.InputError, match="more than one `item`"):
        isogloss.distances(word_list(), by="item")
    with pytest.raises(isogloss.InputError, match="nothing to map"):
        isogloss.distances(word_list().assign(text="a"))
    two = word_list().assign(text=lambda t: np.where(t["longitude"] < 9, "a", "b"))
    assert isogloss.distances(two).areas.count == 2


def test_gaps_and_keyboards_make_no_difference(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "Ort\tlong\tb\tc\nX\thäs / \t-\tna\nY\tha\u0308s\tik\tna\nZ\thus\t#N/A\tja\nW\t\tNA\t\n"
    )
    atlas = isogloss.distances(isogloss.read_corpus(path, columns={"site": "Ort"}))
    assert atlas.sites.loc["X", "Y"] == pytest.approx(0, abs=1e-6)
    assert atlas.sites.loc["X", "Z"] > 0.2
    said = " ".join(finding.message for finding in atlas.findings)
    assert "W had nothing" in said
    assert "3 forms" in said


def test_differences_are_read_as_statistics_programs_write_them(tmp_path):
    (path := tmp_path / "a.txt").write_text("\tX\tY\tZ\nX\t-\t.5\t1\nY\t.5\t-\tNaN\nZ\t1\t2.\t-\n")
    assert list(isogloss.distances(path).sites.loc["Y"]) == [0.5, 0, 2]
    path.write_text(path.read_text().replace("NaN", "2x"))
    with pytest.raises(isogloss.InputError, match="row 3: '2x'"):
        isogloss.distances(path)


@pytest.mark.parametrize("names", [("path", "speaker"), ("Datei", "Sprecher")])
def test_a_wide_list_of_clips_with_row_numbers_is_no_atlas(names, tmp_path):
    more = dict.fromkeys((f"q{n}" for n in range(30)), "x")
    table = pd.DataFrame({names[0]: ["a.wav", "b.wav", "c.wav"], names[1]: list("abc"), **more})
    table.to_csv(tmp_path / "a.csv")
    if "path" in names:
        assert list(isogloss.read_corpus(tmp_path / "a.csv").table["speaker"]) == list("abc")
    else:
        with pytest.raises(isogloss.InputError, match="path=Datei"):
            isogloss.read_corpus(tmp_path / "a.csv")


def test_borders_are_cut_at_the_date_line(tmp_path):
    table = word_list().eval("latitude = latitude + 16.5")  # on land, in Chukotka
    table["longitude"] = (table["longitude"] + 350.8) % 360 - 180
    isogloss.distances(table, out=tmp_path)
    borders = shapely.from_geojson((tmp_path / "borders.geojson").read_text())
    assert borders.bounds[::2] == (-180, 180)


def test_each_row_of_a_word_list_gets_its_speakers_answer(tmp_path):
    table = word_list()
    table.loc[3, "item"] = ""
    model = isogloss.train(table)
    assert len(model.card.items) == 7
    assert "no-item" in {finding.kind for finding in model.card.findings}
    new = word_list(1).query("site in ('S00', 'S35')")
    new.assign(latitude="unknown?").to_csv(tmp_path / "long.csv", index=False)
    new.query("site == 'S35'")[["item", "text"]].to_csv(tmp_path / "one.csv", index=False)
    gabmap(new, tmp_path / "wide.csv")
    found = {}
    for name in ("long", "one", "wide"):
        out = tmp_path / f"{name}-answers.csv"
        isogloss.save_predictions(model, tmp_path / f"{name}.csv", out, min_familiarity=0)
        found[name] = pd.read_csv(out)
    west, east = found["wide"]["longitude_predicted"]
    assert west < 9 < 9.7 < east
    assert list(found["wide"]["make"].str[:3]) == ["mak", "moc"]
    assert list(found["long"]["longitude_predicted"]) == [west] * 7 + [east] * 7
    assert list(found["one"]["longitude_predicted"]) == [east] * 7


def test_capitals_count_only_where_the_notation_has_them(drawn):
    typed, sampa = word_list(), word_list()
    typed.loc[0, "text"] = typed["text"][0].title() + "."
    pd.testing.assert_frame_equal(isogloss.distances(typed).sites, drawn[0].sites)
    sampa["text"] = np.where(sampa["longitude"] < 9, "hUs", "hus")
    assert isogloss.distances(sampa).areas.count == 2
