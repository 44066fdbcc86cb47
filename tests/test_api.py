"""The `/analyze` endpoint of a real `app.py`, and what the server refuses."""

import http.server
import os
import subprocess
import threading

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from tests.browser import COFFEE
from tests.miniature import ASSETS
from tests.post_tab import TWEET, assert_same

pytest_plugins = ["tests.browser"]


def test_the_api_takes_several_pictures_a_caption_and_writing_and_explains(server, analyzer):
    client, pictures = Client(server.url, verbose=False), [COFFEE, ASSETS / "cat.jpg"]
    given = {"targets": ["spoon"], "caption": "a cup", "picture_text": "", "explain": True}
    answer = client.predict(TWEET, [*map(handle_file, pictures)], **given, api_name="/analyze")
    expected = analyzer.analyze(TWEET, pictures, **given)
    assert_same(answer, expected)
    effects = answer["targets"][0]["word_effects"]
    assert effects == pytest.approx(expected.targets[0].word_effects, abs=1e-3)
    for arguments, message in (
        ([TWEET, [handle_file(COFFEE)] * 5], "1 to 4 pictures"),
        ([TWEET, str(COFFEE)], "Upload each picture"),
        (["https://x.com/a/status/1"], "only a link"),
    ):
        with pytest.raises(AppError, match=message):
            client.predict(*arguments, api_name="/analyze")


def test_the_api_page_s_sample_calls_work(page, server, capsys):
    page.get_by_text("Use via API").click()
    shown = page.locator("pre", has_text="from gradio_client").inner_text()
    exec(shown, {})
    assert "'label'" in capsys.readouterr().out
    info = httpx.get(f"{server.url}/gradio_api/info", trust_env=False).json()
    command = ["bash", "-c", info["named_endpoints"]["/analyze"]["code_snippets"]["bash"]]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"no_proxy": "*"})
    assert b'"label"' in done.stdout


def test_the_api_returns_to_dict(server, analyzer):
    client = Client(server.url, verbose=False)
    answer = client.predict(
        text=TWEET, image=handle_file(COFFEE), targets=["spoon", [4, 12]], api_name="/analyze"
    )
    assert_same(answer, analyzer.analyze(TWEET, COFFEE, ["spoon", (4, 12)]))
    assert client.predict(text=TWEET, api_name="/analyze") == analyzer.analyze(TWEET).to_dict()
    with pytest.raises(AppError, match="“Nike” is not in the tweet"):
        client.predict(TWEET, None, ["Nike"], api_name="/analyze")


def test_a_link_is_never_fetched(server):
    asked = []

    class Host(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        link, client = (
            handle_file(f"http://127.0.0.1:{host.server_port}/a.jpg"),
            Client(server.url, verbose=False),
        )
        for arguments in ((TWEET, link, None), (TWEET, None, [link])):
            with pytest.raises(AppError, match="Links are never fetched"):
                client.predict(*arguments, api_name="/analyze")
        host.shutdown()
    assert asked == []


def test_no_upload_can_be_read_back_and_sizes_are_bounded(server):
    with httpx.Client(base_url=f"{server.url}/gradio_api", trust_env=False) as client:
        [path] = client.post("/upload", files={"files": ("a.jpg", COFFEE.read_bytes())}).json()
        assert client.get(f"/file={path}").status_code == 403
        assert (
            client.post("/upload", files={"files": ("a.jpg", bytes(6 * 2**20))}).status_code == 413
        )
        assert client.post("/queue/join", json={"data": ["a" * 5 * 2**20]}).status_code == 413
        assert client.get("/runs").status_code == 404
    assert server.url.startswith("http://127.0.0.1:")
