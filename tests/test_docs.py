import re
from pathlib import Path

from isogloss.models.recipe import read_recipe

ROOT = Path(__file__).parents[1]


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)[1]


def test_the_readmes_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(block("README.md", "python"))
    assert "ok Label(label='Southern English'" in capsys.readouterr().out


def test_the_documented_recipe_is_the_default(tmp_path):
    (tmp_path / "recipe.toml").write_text(block("docs/recipes.md", "toml"))
    assert read_recipe(tmp_path / "recipe.toml") == read_recipe()


def test_the_documented_network_is_the_default(tmp_path):
    (tmp_path / "recipe.toml").write_text(block("docs/networks.md", "toml"))
    assert read_recipe(tmp_path / "recipe.toml") == read_recipe({"network": {}})
