import csv
import io
import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from helpers import PLAYED, browser_page, command, spelled_accents, wait_until, write_audio

import isogloss
from isogloss.web.guard import MOST_BYTES, QUEUE

TOKEN = "a-long-100%25-secret%"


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
        page.locator(".known").wait_for()
        page.locator("#record").focus()
        page.keyboard.press("Enter")
        page.get_by_text(re.compile(r"Stop \([5-9] s")).wait_for()
        page.keyboard.press("Space")
        card = page.locator(".card")
        assert "Scottish" in card.locator(".verdict").inner_text()
        assert card.locator("svg").get_by_text("90% region").is_visible()
        assert "Familiarity" in card.inner_text()
        card.locator(".word mark").first.wait_for()
        card.locator("[data-play][data-at]").first.press("Enter")
        page.wait_for_function("() => played.length === 1")
        assert 0.1 < page.evaluate("played[0].duration") < 2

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
            page.locator(".known").wait_for()
            assert page.inner_text("h1") == "Where is this text from?"
            assert not re.search("voice|record|speech", page.inner_text("body").lower())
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


def test_the_demos_page_offers_samples_and_calls_them_synthetic(client):
    with browser_page() as (page, _, errors):
        page.goto(str(client.base_url))
        page.get_by_text("learned from synthetic voices").wait_for()
        page.get_by_role("button", name="Scottish").click()
        assert "Scottish" in page.locator(".card .verdict").inner_text()
    assert not errors
    assert client.get("/page/sample", params={"name": "../model.json"}).status_code == 404


def test_many_files_make_a_table_and_a_map_that_are_saved_and_outlast_a_reload(
    client, unheard, tmp_path
):
    paths = [*unheard.table["path"][::6], shutil.copy(__file__, tmp_path / "=broken.wav")]
    with browser_page() as (page, _, errors):
        page.goto(str(client.base_url))
        page.locator(".known").wait_for()
        page.locator("#files").set_input_files(paths)
        rows = page.locator("#all tbody tr")
        rows.nth(len(paths) - 1).wait_for()
        assert page.locator("#all .map option").count() == len(paths)  # with its prompt
        page.get_by_role("button", name="familiarity").click()
        degrees = [
            float(cell) for cell in rows.locator("td:nth-last-child(2)").all_inner_texts() if cell
        ]
        assert (degrees, len(degrees)) == (sorted(degrees), len(paths) - 1)
        assert page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

        with page.expect_download() as table:
            page.click("#csv")
        with page.expect_download() as places:
            page.click("#geojson")
        saved = list(csv.DictReader(io.StringIO(table.value.path().read_text("utf-8-sig"))))
        assert [row["dialect"] for row in saved] == [*unheard.table["dialect"][::6], ""]
        assert (saved[-1]["name"], saved[-1]["status"]) == ("'=broken.wav", "error")
        first = json.loads(places.value.path().read_bytes())["features"][0]
        assert first["geometry"]["coordinates"][1] == pytest.approx(float(saved[0]["latitude"]))

        page.reload()
        page.get_by_role("button", name=Path(paths[0]).name).click()
        assert rows.count() == len(paths)
        assert saved[0]["dialect"] in page.locator(".card .verdict").inner_text()
        assert "data-audio=" not in page.evaluate("JSON.stringify(sessionStorage)")
    assert all("422" in str(error) for error in errors)


def test_a_refusal_says_what_to_do_and_can_be_overruled(client, data):
    odd = data / "vispeech/audio/08167.opus"
    with browser_page() as (page, _, errors):
        page.goto(str(client.base_url))
        page.locator("#files").set_input_files(odd)
        page.get_by_text("record again, close to the microphone").wait_for()
        page.get_by_text("Answer all the same").click()
        page.get_by_text("trust this answer less").wait_for()
    assert not errors


class Pipe(io.BytesIO):
    """A browser cannot go back to write a length."""

    def seekable(self):
        return False


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "aac", {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000"}),
        ("webm", "libopus", {"live": "1"}),
        ("ogg", "libopus", {}),
    ],
    ids=["Safari", "Firefox's WebM", "Firefox's Ogg"],
)
def test_what_browsers_record_is_read_whole(container, codec, options, client, speech, model):
    with av.open(pipe := Pipe(), "w", container, container_options=options) as file:
        stream = file.add_stream(codec, 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(speech[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    row = client.post("/page/answer", files={"audio": ("blob", pipe.getvalue())}).json()["row"]
    assert row["dialect"] == "Scottish"
    assert row["speech_s"] == pytest.approx(model.predict(speech, 16_000).speech_s, abs=0.3)


PROXY = """
daemon off; master_process off; pid {0}/pid; error_log stderr; events {{}}
http {{
    access_log off; client_max_body_size 200m; client_body_temp_path {0}; proxy_temp_path {0};
    fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{
        listen 127.0.0.1:{1} ssl; ssl_certificate {0}/key.pem; ssl_certificate_key {0}/key.pem;
        location / {{ proxy_pass {2}/; proxy_set_header Host dialects.example; }}
        location /tools/isogloss/ {{ proxy_pass {2}/; }}
    }}
}}
"""


@pytest.mark.skipif(not shutil.which("nginx") and not os.environ.get("CI"), reason="needs nginx")
def test_the_page_works_behind_an_https_proxy_and_under_a_prefix(model_folder, clip, tmp_path):
    key = ["-keyout", tmp_path / "key.pem", "-out", tmp_path / "key.pem", "-subj", "/CN=localhost"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *key],
        check=True,
        capture_output=True,
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        client = stack.enter_context(
            serving(
                model_folder,
                tmp_path,
                ISOGLOSS_TOKEN=TOKEN,
                ISOGLOSS_CACHE=os.environ["ISOGLOSS_CACHE"],
            )
        )
        (tmp_path / "nginx.conf").write_text(
            PROXY.format(tmp_path, port, str(client.base_url).rstrip("/"))
        )
        proxy = stack.enter_context(
            subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"])
        )
        stack.callback(proxy.terminate)
        wait_until((tmp_path / "pid").exists, 10)
        for path in ("", "tools/isogloss"):
            with browser_page("--ignore-certificate-errors") as (page, _, errors):
                page.goto(f"https://127.0.0.1:{port}/{path}#{TOKEN}")
                page.locator(".known").wait_for()
                page.locator("#files").set_input_files(clip)
                assert "Scottish" in page.locator(".card .verdict").inner_text()
            assert not errors
        foreign = {"Origin": "https://other.example", "Authorization": f"Bearer {TOKEN}"}
        assert client.get("/model", headers=foreign).status_code == 403
