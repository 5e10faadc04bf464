import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hazesynth import InputError, OutputError
from hazesynth.sources.fetch import download

CONTENT = bytes(range(256)) * 400
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        start = 0 if self.path == "/no-ranges" else int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        if self.path == "/missing" or start >= len(CONTENT):
            self.send_error(404 if self.path == "/missing" else 416)
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if self.path == "/page" else "application/octet-stream")
        self.send_header("Content-Length", len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(CONTENT[start : start + 40_000] if self.path == "/flaky" else CONTENT[start:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.starts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "have", "starts"),
    [
        ("/flaky", 0, [0, 40_000, 80_000]),
        ("/", 777, [777]),
        ("/no-ranges", 777, [0]),
        ("/", len(CONTENT), [len(CONTENT)]),
    ],
)
def test_resume(server, tmp_path, folder_bytes, path, have, starts):
    (tmp_path / "nyu.mat.part").write_bytes(CONTENT[:have])
    download(server.url + path, SHA256, tmp_path / "nyu.mat")
    assert server.starts == starts and folder_bytes(tmp_path) == {"nyu.mat": CONTENT}


@pytest.mark.parametrize(("path", "message"), [("/missing", "404"), ("/page", "web page")])
def test_a_wrong_answer_keeps_what_was_fetched(server, tmp_path, folder_bytes, path, message):
    (tmp_path / "nyu.mat.part").write_bytes(CONTENT[:777])
    with pytest.raises(InputError, match=message):
        download(server.url + path, SHA256, tmp_path / "nyu.mat")
    assert (tmp_path / "nyu.mat.part").read_bytes() == CONTENT[:777] and not (tmp_path / "nyu.mat").exists()


def test_a_wrong_checksum_gives_no_file(server, tmp_path):
    with pytest.raises(InputError, match="SHA-256 is wrong"):
        download(server.url, "0" * 64, tmp_path / "nyu.mat")
    assert not (tmp_path / "nyu.mat").exists()


def test_the_command_keeps_a_right_file_and_never_overwrites_another(server, tmp_path, hazesynth_cli):
    for _ in range(2):
        hazesynth_cli.json("fetch", "nyu", "--url", server.url, "--sha256", SHA256, "--out", tmp_path / "nyu.mat")
    assert server.starts == [0]
    with pytest.raises(OutputError, match="another file"):
        download(server.url, "0" * 64, tmp_path / "nyu.mat")
    assert (tmp_path / "nyu.mat").read_bytes() == CONTENT
