import json

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import changed, dealt, kinds, voice, write_table
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.base.sphere import distances_km, least_error, to_vectors

HOMES = {"London": (-17.0, 179.8), "Edinburgh": (-10.0, -172.0), "Omaha": (-25.0, 170.0)}


@pytest.fixture(scope="module")
def islands(accents):
    """Each accent has six sites around its own island. One island lies on the date line."""
    table = accents.table
    number = table["speaker"].str[-2:].astype(int) % 6
    home = np.array(list(table["site"].map(HOMES)))
    return changed(
        accents,
        site=table["site"] + number.astype(str),
        latitude=home[:, 0] + 0.4 * np.sin(number),
        longitude=(home[:, 1] + 0.4 * np.cos(number) + 180) % 360 - 180,
    )


def test_sites_are_held_out_and_the_date_line_does_no_harm(islands):
    result = isogloss.evaluate(islands, folds=6)
    scores = result.summary.targets["coordinates"]["speaker"]
    assert result.summary.split == "site"
    assert result.predictions.groupby("site")["fold"].nunique().max() == 1
    assert scores["mean_km"] < 150 < 700 < scores["baseline_km"]
    assert scores["beats_baseline"]
    assert scores["coverage"] >= 0.8
    assert len(scores["by"]["site"]) == 18
    assert result.summary.targets["dialect"]["speaker"]["derived_accuracy"]["coordinates"] > 0.9


def test_without_a_signal_the_answer_is_the_centre(accents):
    sites = dealt(accents, range(12))
    corpus = changed(
        accents, site=sites.astype(str), latitude=50 + sites % 3 / 1, longitude=5 + sites // 3 / 1
    )
    result = isogloss.evaluate(corpus, targets="coordinates", folds=4)
    scores = result.summary.targets["coordinates"]["speaker"]
    assert scores["mean_km"] == pytest.approx(scores["baseline_km"], rel=0.07)
    assert not scores["beats_baseline"]
    assert "no-better-than-chance" in kinds(result.findings)


def test_the_site_as_a_target_holds_out_speakers_and_derives_the_dialect(islands):
    result = isogloss.evaluate(islands, targets=["site", "dialect"], folds=2)
    assert result.summary.split == "speaker"
    assert result.summary.targets["dialect"]["clip"]["derived_accuracy"]["site"] > 0.7


def test_rows_without_coordinates_still_serve_the_label(islands):
    placed = ~islands.table["site"].str.endswith("0")
    corpus = changed(
        islands, **{c: islands.table[c].where(placed) for c in ("latitude", "longitude")}
    )
    counts = isogloss.evaluate(corpus, folds=2).scores["n"]
    assert (counts["dialect", "clip"], counts["coordinates", "clip"]) == (144, 120)


def test_a_region_across_the_date_line_is_valid_geojson(cli, islands, tmp_path):
    isogloss.train(islands.select(islands.table["site"] != "London0")).save(tmp_path / "model")
    table = write_table(
        islands.select(islands.table["speaker"] == "synthetic-london-00"), tmp_path / "new.csv"
    )
    assert cli("predict", tmp_path / "model", table, "--geojson", tmp_path / "out.geojson")[0] == 0
    point, region = json.loads((tmp_path / "out.geojson").read_text())["features"]
    shape = shapely.geometry.shape(region["geometry"])
    assert shape.is_valid
    assert shape.bounds[::2] == (-180, 180)
    assert shape.intersects(shapely.geometry.shape(point["geometry"]))
    assert shape.area * 111.2**2 * np.cos(np.radians(17)) == pytest.approx(
        region["properties"]["area_km2"], rel=0.25
    )


def test_two_speakers_in_one_recording_show_both_places(model, unheard):
    both = np.concatenate(
        [voice(unheard, f"synthetic-{city}-00")[:150_000] for city in ("edinburgh", "omaha")]
    )
    first, second, _ = model.predict(both, 16_000)["coordinates"].sites
    assert {first.site, second.site} == {"Edinburgh", "Omaha"}
    assert second.probability > 0.15


def test_site_distances_find_the_accents_without_labels(cli, islands, tmp_path):
    islands.table[["path", "speaker", "site"]].to_csv(tmp_path / "bare.csv", index=False)
    assert cli("distances", tmp_path / "bare.csv", "--out", tmp_path / "out")[0] == 0
    table = pd.read_csv(tmp_path / "out/site-distances.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(table, table.T, atol=1e-9)
    assert not table.to_numpy().diagonal().any()
    nearest = table.mask(np.eye(18, dtype=bool)).idxmin()
    assert (nearest.str[:-1] == nearest.index.str[:-1]).mean() > 0.8
    assert len(pd.read_csv(tmp_path / "out/speaker-vectors.tsv", sep="\t")) == 36


@given(st.integers(0, 999), st.sampled_from([0.1, 5, 60]))
def test_no_place_has_a_smaller_expected_error_than_the_answer(seed, spread):
    rng = np.random.default_rng(seed)
    places = to_vectors(rng.normal([0, 180], spread, (8, 2)))
    weights = rng.dirichlet(np.ones(8))
    rivals = np.concatenate([places, to_vectors(rng.normal([0, 180], spread, (300, 2)))])
    best = (distances_km(least_error(weights[None], places), places) @ weights)[0]
    assert best <= 1.01 * (distances_km(rivals, places) @ weights).min()
