import json
import os
import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pytest
from helpers import PLAYED, browser_page, command, spelled_accents, wait_until, write_audio

import isogloss
from isogloss.web.guard import MOST_BYTES, QUEUE

TOKEN = "a-long-enough-secret"


@contextmanager
def serving(folder, scratch, **environment):
    own = {"TMPDIR": str(scratch), "ISOGLOSS_CACHE": str(scratch), **environment}
    with subprocess.Popen(
        command("serve", folder, "--port", 0),
        env=os.environ | own,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def client(model_folder, scratch):
    with serving(model_folder, scratch) as client:
        yield client


@pytest.fixture(scope="module")
def clip(speech, tmp_path_factory):
    """Large enough that the server cannot hold it in memory alone."""
    return write_audio(tmp_path_factory.mktemp("clip") / "clip.wav", speech, speech, rate=48_000)


def post(client, path, name=None, **options):
    return client.post(
        "/predict", files={"audio": (name or path.name, path.read_bytes())}, **options
    )


def begun(client, length):
    """A connection whose upload has started."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    head = (
        "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x"
    )
    connection.sendall(f"{head}\r\n{length}\r\n\r\n".encode())
    return connection


def test_the_api_answers_as_the_command_does_and_keeps_nothing(
    client, clip, model_folder, cli, scratch
):
    expected = json.loads(cli("predict", model_folder, clip, "--json")[1])
    assert post(client, clip).json() == expected | {"path": "clip.wav"}
    assert client.get("/health").json() == {"status": "ok"}
    assert "Scottish" in client.get("/model").json()["labels"]["dialect"]
    assert "503" in client.get("/openapi.json").json()["paths"]["/predict"]["post"]["responses"]
    assert not [path for path in scratch.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:8000"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("/model", headers=headers).status_code == 403
    assert client.post("/predict", headers=headers).status_code == 403


def test_a_playlist_opens_no_file_and_no_url(client, clip, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        url = f"http://127.0.0.1:{mock.getsockname()[1]}/clip.wav"
        lists = {
            "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}\n#EXT-X-ENDLIST\n",
            "list.ffconcat": f"ffconcat version 1.0\nfile '{clip}'\n",
        }
        for name, content in lists.items():
            (tmp_path / name).write_text(content)
            reply = post(client, tmp_path / name)
            assert (reply.status_code, reply.json()["status"]) == (422, "error")
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()


def test_too_much_is_refused_and_the_server_goes_on(client, clip, tmp_path):
    with begun(client, f"Content-Length: {MOST_BYTES + 1}") as connection:
        assert b" 413 " in connection.recv(99)

    def endless():
        yield b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
        yield from [bytes(MOST_BYTES // 100)] * 101

    kind = {"Content-Type": "multipart/form-data; boundary=x"}
    assert client.post("/predict", content=endless(), headers=kind).status_code == 413
    header = bytearray(write_audio(tmp_path / "long.wav", np.zeros(64_000, "f4")).read_bytes())
    header[24:32] = (10).to_bytes(4, "little") + (20).to_bytes(4, "little")  # 10 Hz: 107 minutes
    (tmp_path / "long.wav").write_bytes(header)
    reply = post(client, tmp_path / "long.wav")
    assert (reply.status_code, reply.json()["detail"]) == (
        413,
        "it is longer than 60 minutes. Split it.",
    )
    assert client.post("/predict").status_code == 422

    with ExitStack() as waiting:
        for _ in range(2 * QUEUE):
            waiting.enter_context(begun(client, "Content-Length: 999"))
            if (status := client.post("/predict").status_code) != 422:
                break
        assert status == 503
        assert client.get("/health").status_code == 200
    wait_until(lambda: client.post("/predict").status_code != 503, 10)
    assert post(client, clip).json()["status"] == "ok"


def test_the_page_records_takes_files_and_plays_on_a_phone(client, clip, speech, tmp_path):
    microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with browser_page(*microphone, f"--use-file-for-fake-audio-capture={clip}") as (
        page,
        requests,
        errors,
    ):
        page.add_init_script(PLAYED)
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(str(client.base_url))
        page.get_by_text("General American").wait_for()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.get_by_text(re.compile(r"Stop \([5-9] s")).wait_for()
        page.keyboard.press("Space")
        card = page.locator(".card")
        assert "Scottish" in card.locator(".verdict").inner_text()
        assert card.get_by_text("90% region").is_visible()
        card.locator("[data-play][data-at]").first.press("Enter")
        page.wait_for_function("() => played.length === 1")
        assert page.evaluate("played[0].duration") == 0.5

        silence = write_audio(tmp_path / "<img src=x onerror=alert(1)>.wav", 0 * speech)
        page.locator("#files").set_input_files(silence)
        page.get_by_text("No speech was heard").wait_for()
        assert page.get_by_role("status").inner_text() == f"{silence.name}: No answer"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not errors
    assert all(url.startswith((str(client.base_url), "data:")) for url in requests)


def test_a_token_guards_the_model_and_a_model_of_text_takes_text(cli, tmp_path):
    corpus = spelled_accents()
    isogloss.train(corpus).save(tmp_path / "model")
    with serving(tmp_path / "model", tmp_path, ISOGLOSS_TOKEN=TOKEN) as client:
        text = {"text": corpus.table["text"][0]}
        for wrong in ({}, {"Authorization": "Bearer guess"}):
            assert client.post("/predict", data=text, headers=wrong).status_code == 401
            assert client.get("/page/about", headers=wrong).status_code == 401
        reply = client.post("/predict", data=text, headers={"Authorization": f"Bearer {TOKEN}"})
        assert reply.json()["dialect"]["label"] == "area 0"
        with browser_page() as (page, _, errors):
            page.goto(f"{client.base_url}#{TOKEN}")
            page.get_by_label("A transcript").fill(text["text"])
            page.get_by_text("Tell me").click()
            assert "area 0" in page.locator(".card .verdict").inner_text()
        assert not errors


def test_nothing_but_loopback_is_bound_without_a_token(model, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it was bound"))
    with pytest.raises(isogloss.InputError, match="ISOGLOSS_TOKEN"):
        isogloss.serve(model, host="0.0.0.0")
    with pytest.raises(isogloss.InputError, match="too weak"):
        isogloss.serve(model, host="0.0.0.0", token="")
