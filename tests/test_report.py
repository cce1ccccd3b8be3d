import csv
import json
from xml.etree import ElementTree

import numpy as np
from helpers import browser_page, changed

import isogloss
from isogloss.base.arrays import unit_length
from isogloss.report.umap import umap

NASTY = {
    "Scottish": "<script>alert(1)</script>",
    "General American": "=cmd|' /C calc'!A0",
    "Southern English": "_తెలుగు $x$",
}


def test_the_report_works_offline_and_keeps_labels_as_text(accents, tmp_path):
    result = isogloss.evaluate(
        changed(accents, dialect=accents.table["dialect"].map(NASTY)), folds=2, out=tmp_path / "out"
    )
    report = tmp_path / "out/report.html"
    with browser_page() as (page, requests, errors):
        page.goto(report.as_uri())
        assert f"{result.scores['accuracy'].iat[0]:.1%} of the clips" in page.inner_text(".verdict")
        assert all(label in page.inner_text("main") for label in NASTY.values())
        assert "seed was 0" in page.inner_text("#methods")
        with page.expect_download() as saved:
            page.click("figure [data-save]")
        assert "_తెలుగు $x$" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())
        assert page.locator("figure svg").count() >= 6
    assert (requests, errors) == ([report.as_uri()], [])

    with (tmp_path / "out/predictions.csv").open(encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'" + NASTY["General American"] in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert json.loads((tmp_path / "out/results.json").read_bytes())["split"] == "speaker"
    assert isogloss.compare(result, tmp_path / "out")[0]["difference"] == 0
    assert "<script>alert" not in result._repr_html_()


def test_the_demo_does_the_whole_job_and_calls_itself_synthetic(cli, tmp_path):
    status, out, err = cli("demo", "--out", tmp_path)
    assert status == 0
    assert "synthetic-edinburgh-00" in out
    assert "dialect: Scottish" in out
    assert "has only one site" in err
    assert err.strip().endswith("report.html")
    assert "Synthetic accents" in (tmp_path / "evaluation/report.html").read_text("utf-8")


def test_umap_keeps_clusters_apart():
    rng, cluster = np.random.default_rng(0), np.arange(120) % 4
    points = umap(unit_length(rng.normal(size=(4, 30))[cluster] + rng.normal(0, 0.7, (120, 30))))
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(120)
    assert (cluster[gaps.argmin(axis=1)] == cluster).mean() > 0.95
