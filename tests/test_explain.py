import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import (
    PLAYED,
    browser_page,
    changed,
    dealt,
    spelled_accents,
    textgrid,
    without_torch,
    write_audio,
    write_table,
)
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.corpus.annotations import read_tiers
from isogloss.explanation.attribution import Attribution


@pytest.fixture(scope="module")
def cue_model(cued):
    return isogloss.train(cued[0])


@pytest.mark.parametrize("target", ["dialect", "coordinates"])
def test_the_shares_and_a_constant_add_up_to_the_score(target, model, speech, tmp_path):
    path = write_audio(tmp_path / "long.wav", np.tile(speech, 5))  # of several windows
    (clip,) = isogloss.explain(model, path, target=target, recogniser=None).clips
    found, prediction = clip.attribution, model.predict(path)
    assert clip.prediction == prediction
    assert clip.answer == (
        prediction[target].label if target == "dialect" else prediction[target].sites[0].site
    )
    assert found.shares.sum() + found.constant == pytest.approx(found.score, rel=1e-4)
    assert found.unit_use.shares.sum() == pytest.approx(found.shares.sum(), rel=1e-4)


def test_a_labels_scores_are_those_behind_its_probabilities(model, unheard):
    path, classes = unheard.table["path"][0], model.labels["dialect"]
    scores = [
        isogloss.explain(model, path, label=c.lower(), recogniser=None).clips[0].attribution.score
        for c in classes
    ]
    odds = np.log([model.predict(path)["dialect"].probabilities[name] for name in classes])
    assert np.corrcoef(scores, odds)[0, 1] == pytest.approx(1, abs=1e-6)


def test_the_top_peak_finds_a_planted_cue(cue_model, cued):
    marked = cued[1].select(cued[1].table["dialect"] == "marked")
    clips = isogloss.explain(cue_model, marked, label="marked", recogniser=None).clips
    pairs = zip(clips, marked.table["cue"].astype(float), strict=True)
    assert (
        np.mean([bool(c.peaks) and abs(c.peaks[0].time_s - cue) <= 0.1 for c, cue in pairs]) >= 0.9
    )


def test_phones_come_from_a_tier_or_from_a_ctc_model(cue_model, cued, tmp_path):
    marked = cued[0].select(cued[0].table.sort_values("dialect").index)
    paths = [shutil.copy(path, tmp_path) for path in marked.table["path"]]
    corpus = changed(marked, path=paths)
    lettered = isogloss.explain(
        cue_model, paths[0], phones="facebook/wav2vec2-base-960h", recogniser=None
    ).clips[0]
    assert {peak.sound for peak in lettered.peaks} & set("abcdefghijklmnopqrstuvwxyz")
    for path, cue in zip(paths, marked.table["cue"].astype(float), strict=True):
        phones = [(0, cue - 0.1, "a"), (cue - 0.1, cue + 0.1, "ʀ"), (cue + 0.1, 2, "a")]
        phones = [
            (a + (b - a) * n / k, a + (b - a) * (n + 1) / k, p)
            for a, b, p in phones
            for k in [1 + 3 * (p == "a")]
            for n in range(k)
        ]
        textgrid(tmp_path / path.replace(".wav", ".TextGrid"), {"words": [], "phones": phones}, 2)
    markers = isogloss.explain(cue_model, corpus, recogniser=None).markers
    assert markers.iloc[0][["dialect", "kind", "marker"]].tolist() == ["marked", "phone", "ʀ"]
    with pytest.raises(isogloss.InputError, match="words, phones"):
        isogloss.explain(cue_model, corpus, phone_tier="ipa")


def test_kurtosis_is_compared_between_groups(cue_model, cued):
    corpus = changed(cued[0], prompt=cued[0].table["dialect"], coin=dealt(cued[0], "ht"))
    table = isogloss.explain(
        cue_model, corpus, by=["prompt", "coin"], recogniser=None
    ).kurtosis.set_index("group")
    assert table["kurtosis"]["marked"] > table["kurtosis"]["plain"]
    assert table["p"]["marked"] < 0.05 < table["p"]["h"]


def test_a_corpus_gets_a_page_that_plays_tiers_and_tables(model_folder, training, tmp_path):
    hostile = training.table["speaker"] + "<img src=x onerror=alert(1)>"
    homes = pd.factorize(hostile)[0]
    corpus = changed(
        training, speaker=hostile, site=hostile, latitude=50 + homes // 5, longitude=homes % 5
    )
    table, out = write_table(corpus, tmp_path / "corpus.csv"), tmp_path / "out"
    done = without_torch(
        "explain", model_folder, table, "--out", out, "--json", "--recogniser", "none"
    )
    assert "holds people's voices" in done.stderr
    first = json.loads(done.stdout.splitlines()[0])
    peaks = pd.read_csv(out / "peaks.csv")
    assert peaks["time"][0] == first["peaks"][0]["time_s"]
    assert pd.read_csv(out / "markers.csv")["dialect"].nunique() == 3
    tiers = read_tiers(next(out.glob(f"textgrids/{first['path'][-15:-5].join('**')}")))
    assert [tier.name for tier in tiers] == ["peaks", "units"]
    assert len(tiers[0].turns) == len(first["peaks"])

    with browser_page() as (page, requests, errors):
        page.add_init_script(PLAYED)
        page.goto((out / "report.html").as_uri())
        assert page.get_by_text("Isogloss", exact=True).count() > 3
        page.locator("td.players button").first.click()
        page.wait_for_function("() => played.length === 1")
        pin = page.locator(".pin").first
        pin.locator("b").click()
        page.wait_for_function("() => played.length === 2")
        example, peak = page.evaluate("played")
        assert 0.15 < example["length"] < 2
        assert (
            peak["offset"]
            <= float(pin.get_attribute("data-at"))
            <= peak["offset"] + peak["duration"]
        )
        assert min(example["peak"], peak["peak"]) > 0.05
    assert (len([url for url in requests if not url.startswith("data:")]), errors) == (1, [])


def test_silence_and_a_broken_file_are_named(model_folder, speech, cli, tmp_path):
    write_audio(tmp_path / "in/quiet.wav", 0 * speech)
    write_audio(tmp_path / "in/speech.wav", speech)
    (tmp_path / "in/text.wav").write_text("no audio")
    status, output, _ = cli("explain", model_folder, tmp_path / "in", "--out", tmp_path / "out")
    assert status == 1
    assert all(
        said in output
        for said in ("quiet.wav: no-speech", "speech.wav: Scottish", "text.wav: error")
    )
    assert (
        cli(
            "explain",
            model_folder,
            tmp_path / "in",
            "--out",
            tmp_path / "out",
            "--method",
            "integrated-gradients",
        )[0]
        == 1
    )


def test_text_is_explained_by_its_words(tmp_path):
    corpus = spelled_accents()
    model = isogloss.train(corpus)
    (clip,) = isogloss.explain(model, text=" ".join(corpus.table["text"][:8])).clips
    assert clip.attribution.error < 1e-4
    assert max(clip.attribution.words, key=lambda pair: pair[1])[0] == "ikke"
    markers = isogloss.explain(model, corpus, out=tmp_path / "out").markers
    assert markers.groupby("dialect")["marker"].first().tolist() == ["ikke", "itte", "inkje"]
    assert "voices" not in (tmp_path / "out/report.html").read_text("utf-8")


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=80), st.sampled_from([0.01, 0.04]))
def test_peaks_are_ranked_and_a_fifth_of_a_second_apart(values, step_s):
    curve = np.array(values)
    peaks = Attribution(0, 0, curve=curve, step_s=step_s).peaks()
    assert (np.diff(curve[peaks]) <= 0).all()
    assert (np.diff(np.sort(peaks)) * step_s > 0.199).all()
    assert curve.max() < 1e-12 or curve[peaks[0]] == curve.max()
