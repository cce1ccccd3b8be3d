"""What a reader does with a report: its map, its numbers, its methods and its sounds."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import PLAYED, browser_page, changed, spelled_accents, textgrid, write_audio
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.base.towns import whereabouts
from isogloss.corpus.annotations import Turn
from isogloss.explanation.words import said_at

# The size on the screen of the smallest text in any figure.
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map((text) => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


def texts_of(download):
    return list(ElementTree.parse(download.value.path()).getroot().itertext())


@pytest.fixture(scope="module")
def result(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "result"
    homes = pd.factorize(training.table["speaker"])[0]
    east = training.table["dialect"].factorize()[0] + homes % 5 / 5
    corpus = changed(
        training,
        site=[f"Site {n}" for n in homes],
        latitude=52 + homes % 4 / 5,
        longitude=4.5 + east,
    )
    isogloss.evaluate(corpus, folds=2, seed=3, with_audio=True, out=folder)
    return folder


def test_a_map_names_places_zooms_and_is_saved_for_print(result):
    worst = pd.read_csv(result / "speakers.csv").nlargest(1, "error_km").iloc[0]
    with browser_page() as (page, _, errors):
        page.goto((result / "report.html").as_uri())
        figure = page.locator("figure", has_text="True and predicted places")
        names = figure.locator("svg text").all_text_contents()
        assert {"NETHERLANDS", "Amsterdam", worst["site"], "True place"} <= set(names)

        def scale():
            return int(
                figure.locator("svg text", has_text=re.compile(r"^\d+ km$")).text_content()[:-3]
            )

        first = scale()
        for _ in range(3):
            figure.locator("svg").press("+")
        page.wait_for_timeout(100)
        assert scale() < first
        figure.get_by_label("Find a place").select_option(worst["site"])
        shown = re.search(r"([\d.]+) km off", figure.locator(".details").inner_text())
        assert float(shown[1]) == pytest.approx(worst["error_km"], abs=0.5)
        figure.get_by_label("Reset the view").click()
        figure.locator("svg text", has_text=re.compile(f"^{worst['site']}$")).hover(force=True)
        assert "km off" in figure.locator(".details").inner_text()
        with page.expect_download() as saved:
            figure.get_by_label("Save as SVG").click()
        assert {"True place", f"{first} km", "Amsterdam"} <= set(texts_of(saved))
    assert not errors


def test_the_worst_speakers_are_those_of_the_files_and_can_be_heard(result):
    worst = pd.read_csv(result / "speakers.csv").nlargest(3, "error_km")
    with browser_page() as (page, _, errors):
        page.add_init_script(PLAYED)
        page.goto((result / "report.html").as_uri())
        table = page.locator("details", has_text="The speakers with the worst errors").last
        assert table.locator("td:first-child").all_inner_texts()[:3] == list(worst["speaker"])
        shown = [
            float(cell.split()[0]) for cell in table.locator("td:last-child").all_inner_texts()
        ]
        assert shown[:3] == pytest.approx(list(worst["error_km"]), abs=0.5)
        table.locator("td button").first.click()
        page.wait_for_function("() => played.length === 1 && played[0].peak > 0.05")
        table.get_by_role("button", name="Error").click()
        assert float(table.locator("td:last-child").first.inner_text().split()[0]) == min(shown)
    assert not errors


def test_a_page_with_voices_has_a_twin_without_and_a_plain_report_has_none(result, tmp_path):
    assert 'data-audio="' in (result / "report.html").read_text("utf-8")
    assert 'data-audio="' not in (result / "report-without-audio.html").read_text("utf-8")
    isogloss.evaluate(spelled_accents(), folds=2, out=tmp_path)
    assert [path.name for path in tmp_path.glob("*.html")] == ["report.html"]


def test_on_a_phone_nothing_overflows_and_figures_stay_legible(result):
    with browser_page() as (page, _, errors):
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto((result / "report-without-audio.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(SMALLEST_TEXT) >= 10.5
        assert not page.get_by_text("holds people's voices").is_visible()
    assert not errors


def test_the_methods_say_what_really_ran(result):
    methods = (result / "report.html").read_text("utf-8").partition('id="methods"')[2]
    fitted = json.loads((result / "results.json").read_bytes())["fitted"]
    rooms = sorted({own["examples"]["rooms"] for own in fitted})
    penalty = fitted[0]["targets"]["dialect"]["ridge"]["penalty"]
    for said in (
        f"{' to '.join(map(str, rooms))} copies in simulated rooms",
        f"a penalty of {penalty:g}",
        "revision e37978b90c",
        "int8",
        "30 sites",
        "3 classes: General American, Scottish, Southern English",
        "equal priors",
        "The seed was 3",
        "Radford, A.",
    ):
        assert said in methods


def test_the_methods_give_each_side_and_call_a_binomial_bound_one():
    page = isogloss.evaluate(
        spelled_accents(), test=spelled_accents(9, 2, seed=1), targets="dialect"
    ).report()
    assert "learned from 192 clips of 24 speakers, and was tested on 18 clips of 9 speakers" in page
    assert "exact binomial bound" in page


def test_a_long_clip_is_shown_whole_and_each_peak_plays_its_word(
    speech, cli, model_folder, tmp_path
):
    path = write_audio(tmp_path / "long.wav", np.tile(speech, 6))
    words = [(at / 2, at / 2 + 0.5, f"word{at}") for at in range(72)]
    textgrid(path.with_suffix(".TextGrid"), {"words": words}, 36)
    _, printed, _ = cli("explain", model_folder, path, "--out", tmp_path / "why")
    peaks = pd.read_csv(tmp_path / "why/peaks.csv").head(3)
    assert list(peaks["word"]) == [f"word{int(2 * time)}" for time in peaks["time"]]
    with browser_page() as (page, _, errors):
        page.add_init_script(PLAYED)
        page.goto((tmp_path / "why/report.html").as_uri())
        assert "whole clip, of 36.0 s" in page.inner_text("main")
        for rank, peak in enumerate(peaks.itertuples()):
            button = page.locator("button[data-at]").nth(rank)
            assert peak.word in printed
            assert peak.word == button.locator(".word").inner_text()
            assert button.locator("mark").inner_text() in peak.word
            button.click()
            page.wait_for_function(f"() => played.length === {rank + 1}")
            assert page.evaluate("played.at(-1).offset") == pytest.approx(
                max(int(2 * peak.time) / 2 - 0.08, 0), abs=0.01
            )
        assert re.search(r"at the star, is .*United Kingdom", page.inner_text(".answer"))
    assert not errors


def test_without_a_tier_the_recogniser_names_the_words(model, speech, tmp_path):
    path = write_audio(tmp_path / "clip.wav", speech)
    (clip,) = isogloss.explain(model, path, language="en").clips
    heard = next(isogloss.transcribe(path, language="en", beams=1)).text
    assert clip.words_from == "recognised"
    assert len(clip.words) > 5
    assert all(word.text.replace("'", "") in re.sub(r"['’-]", "", heard) for word in clip.words)


@given(st.text("abcé\u0301ː", min_size=1, max_size=9), st.floats(0, 1))
def test_the_marked_part_keeps_its_word_whole(word, share):
    said = said_at([Turn(2, 3, word)], 2 + share)
    assert (said.word, bool(said.part)) == (word, True)
    assert not said.after.startswith("\u0301")


def test_a_place_is_named_by_a_town_and_a_direction():
    assert whereabouts(52.51, 6.09, 3) == "near Zwolle, Netherlands"
    assert re.fullmatch(r"\d+ km west of .*, Portugal", whereabouts(38.72, -10.5, 40))
