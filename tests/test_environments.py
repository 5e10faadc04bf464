"""A proxy that refuses, a download that is cut, and a file system without locks each get a plain message."""

import errno
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from huggingface_hub import close_session, constants

import hazesynth
import visor
from hazesynth.sources.fetch import download
from visor.backbones.pretrained import fetch
from visor.data.cache import cached_records

FAULTS = [
    ("https", 403, "the proxy refused the connection .*403"),
    ("https", 407, "the proxy refused the connection .*407"),
    ("http", 407, "the proxy refused the connection .*407"),
    ("http", 403, "a proxy before it, answered with status 403"),
    ("http", 200, "the connection was cut before the download ended"),
]


class Proxy(BaseHTTPRequestHandler):
    """Passes nothing on. It answers everything with one status, and promises a body that it never sends."""

    def do_GET(self):
        self.send_response(self.server.status)
        self.send_header("Content-Length", 1000 if self.server.status == 200 else 0)
        self.send_header("ETag", '"1"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    do_CONNECT = do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def address(scheme, status, tmp_path, monkeypatch):
    """An address behind the proxy, which also stands for huggingface.co."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.status, host = status, f"127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv(f"{scheme}_proxy", f"http://user:secret@{host}")
        monkeypatch.setattr("urllib.request._opener", None)  # it keeps the proxies that it first saw
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the hub's tries
        url = f"{scheme}://{host}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        close_session()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield url
        server.shutdown()
        close_session()


@pytest.mark.parametrize(("scheme", "status", "words"), FAULTS)
def test_a_failed_fetch_names_its_cause(address, words, tmp_path):
    with pytest.raises(hazesynth.InputError, match=f"{words}.*resumes at byte 0") as caught:
        download(f"{address}/nyu.mat", "0" * 64, tmp_path / "nyu.mat")
    assert "secret" not in str(caught.value) and not (tmp_path / "nyu.mat").exists()


@pytest.mark.parametrize(("scheme", "status", "words"), FAULTS)
def test_a_failed_download_of_weights_names_its_cause(address, words):
    with pytest.raises(visor.WeightsError, match=f"some/model could not be fetched: .*{words}") as caught:
        fetch("some/model")
    assert "secret" not in str(caught.value)


@pytest.fixture(params=[errno.ENOLCK, errno.EOPNOTSUPP])
def no_locks(request, monkeypatch):
    def refuse(file, operation):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


def test_an_output_without_locks_is_named(no_locks, tmp_path, hazesynth_cli):
    counts = ("--frames", 10, "--images", 45)
    message = hazesynth_cli.error("make", "builtin:rooms", "--recipe", "indf", *counts, "--out", tmp_path / "set")
    assert f"{tmp_path / 'set'}: its file system cannot lock files" in message and "--out" in message


def test_a_cache_without_locks_is_named(no_locks):
    with pytest.raises(hazesynth.OutputError, match=r"cannot lock files.*VISOR_CACHE"):
        cached_records("key", (0,), torch.uint8, torch.device("cpu"), list)
