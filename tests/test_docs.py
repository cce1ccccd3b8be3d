import json
import re
import shlex
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from helpers import voice, write_audio
from typer.main import get_command

import isogloss
from isogloss.cli.app import app
from isogloss.recipe.reading import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("isogloss ")]


@pytest.fixture
def fieldwork(accents, tmp_path, monkeypatch):
    """What the tutorial starts from, with the files named as on macOS."""
    monkeypatch.chdir(tmp_path)
    book, speakers = openpyxl.Workbook(), accents.table.drop_duplicates("speaker")
    book.active.append(["Datei", "Person", "Dialekt", "Ort", "Breite", "Länge"])
    for row in speakers.groupby("dialect").head(3).itertuples():
        name = f"Müller {row.Index}.wav"
        tape = voice(accents, row.speaker)[: 8 * 16_000]
        write_audio(Path("interviews", unicodedata.normalize("NFD", name)), tape)
        book.active.append([name, row.speaker, row.dialect, row.site, row.latitude, row.longitude])
    book.save("informants.xlsx")
    write_audio(Path("new.wav"), voice(accents, "synthetic-edinburgh-09"))


def test_the_tutorial_leads_to_a_report_a_map_and_a_prediction(fieldwork, cli, capsys):
    for arguments in commands("docs/tutorial.md"):
        status, _, errors = cli(*arguments)
        assert status == 0, errors
    assert "True and predicted places" in Path("result/report.html").read_text("utf-8")
    assert "90% region" in Path("why/report.html").read_text("utf-8")
    place, _ = json.loads(Path("new.geojson").read_bytes())["features"]
    assert place["properties"]["dialect"] == "Scottish"
    exec(*blocks("docs/tutorial.md", "python"))
    assert "Label(label='Scottish'" in capsys.readouterr().out


def test_the_lesson_leads_to_an_atlas(accents, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = accents.table[accents.table["speaker"].str[-1] < "3"]
    table = table.assign(site=table["speaker"], latitude=table["latitude"] + table.index / 999)
    table = table.assign(latitude=table.groupby("site")["latitude"].transform("first"))
    table = table.assign(item=table.groupby("speaker").cumcount(), age=table["speaker"].str[-2:])
    header = blocks("docs/atlas-tutorial.md", "csv")[0].partition("\n")[0]
    table[header.split(",")].to_csv("words.csv", index=False)
    assert [cli(*line)[0] for line in commands("docs/atlas-tutorial.md")] == [0, 0]
    assert "4 areas" in Path("four/report.html").read_text("utf-8")
    assert "Word by word" in Path("atlas/report-without-audio.html").read_text("utf-8")


def test_the_readmes_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("README.md", "python"))
    assert "ok Label(label='Southern English'" in capsys.readouterr().out


def test_the_examples_for_programmers_run(capsys):
    for example in blocks("docs/python.md", "python"):
        exec(example, {})
    one, three, passed = re.findall(r"\(.*?\)|True", capsys.readouterr().out)
    assert (three, passed) == (f"(3, {one[1:-2]})", "True")


def test_a_recipe_an_encoder_and_a_reader_are_added_as_documented(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text(*blocks("docs/extending.md", "toml"))
    recipe = read_recipe("mine.toml")
    assert (recipe.units, recipe.augment.noise, recipe.encoder.full_rate_layers) == (64, 0.2, 0)
    for example in blocks("docs/extending.md", "python"):
        exec(example, {})
    assert capsys.readouterr().out.splitlines() == [
        "<Model of dialect, from 72 speakers>",
        "<Corpus The DataFrame: 2 clips, 2 speakers>",
    ]


@pytest.mark.parametrize(("page", "keys"), [("recipes", {}), ("networks", {"network": {}})])
def test_the_documented_settings_are_the_defaults(page, keys, tmp_path):
    (tmp_path / "recipe.toml").write_text(*blocks(f"docs/{page}.md", "toml"))
    assert read_recipe(tmp_path / "recipe.toml") == read_recipe(keys)


def test_every_documented_command_line_parses():
    known = get_command(app).commands
    for name, *arguments in (line for page in PAGES for line in commands(page)):
        assert known[name].make_context(name, arguments).params


def test_the_reference_has_every_command_option_and_call():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    shared = page.partition("## Shared options")[2]
    for name, command in get_command(app).commands.items():
        (row,) = re.findall(rf"(?m)^\| `{name}\b.*", page.partition("## Extras")[0])
        options = {name for p in command.params for name in p.opts if name.startswith("--")}
        assert set(re.findall(r"--[\w-]+", row)) <= {*options, "--float"}
        assert options <= set(re.findall(r"--[\w-]+", row + shared))
    assert all(f"`{name}`" in page for name in isogloss.__all__ if name.islower())


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.is_file(), (page, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]
