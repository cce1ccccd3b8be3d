"""What macOS and Windows do differently."""

import json
import os
import subprocess
import unicodedata
from functools import partial

import pytest
from helpers import changed, command, write_audio

import isogloss

NFC, NFD = (partial(unicodedata.normalize, form) for form in ("NFC", "NFD"))


@pytest.mark.parametrize(("stored", "typed"), [(NFC, NFD), (NFD, NFC)], ids=["NFC", "NFD"])
def test_accents_may_be_stored_in_one_form_and_typed_in_the_other(
    stored, typed, model_folder, speech, cli, tmp_path
):
    folder = tmp_path / typed("Südtirol")
    write_audio(folder / stored("Huế.wav"), speech)
    (folder / stored("Übersicht.csv")).write_text(
        typed("path,speaker,Höhe\nHuế.wav,Zoë,früh\n"), "utf-8"
    )
    corpus = isogloss.read_corpus(folder / typed("Übersicht.csv"), where=stored("höhe=früh"))
    assert list(corpus.table[["speaker", NFC("höhe")]].iloc[0]) == [NFC("Zoë"), NFC("früh")]
    assert os.path.isfile(corpus.table["path"][0])
    status, out, _ = cli("predict", model_folder, folder / typed("Huế.wav"), "--json")
    assert (status, json.loads(out)["dialect"]["label"]) == (0, "Scottish")


def test_a_windows_1252_console_gets_every_message(training, speech, tmp_path):
    labels = training.table["dialect"].replace("Scottish", NFD("Miền Bắc"))
    isogloss.train(changed(training, dialect=labels)).save(tmp_path / "model")
    clip = write_audio(tmp_path / "Jürg’s Łódź.wav", speech)
    (tmp_path / "t.csv").write_text(
        f"path,speaker,dialect\n{clip.name},a,Łódź\nŁ.wav,b,é\n", "utf-8"
    )

    def run(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run(command(*arguments), capture_output=True, env=environment)
        assert b"Traceback" not in done.stderr
        return done.returncode, done.stdout.decode("cp1252")

    prior = "Miền Bắc=5," + ",".join(f"{name}=1" for name in set(labels) - {NFD("Miền Bắc")})
    status, out = run("predict", tmp_path / "model", clip, "--prior", NFC(prior))
    assert status == 0
    assert all(part in out for part in ("Jürg’s \\u0141", "dialect: Mi\\u1ec1n B\\u1eafc", "km²"))
    assert "\\u0141ód\\u017a" in run("check", tmp_path / "t.csv")[1]
    assert "--monte-carlo" in run("evaluate", "--help")[1]
