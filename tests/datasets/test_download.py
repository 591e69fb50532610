"""Downloads from a loopback server that cuts, stalls and lies."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cf4cf_cli.datasets import download
from cf4cf_cli.datasets.download import RemoteFile, Unavailable, obtain
from cf4cf_cli.errors import InputError

CONTENT = b"a,x,4\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Acts out the server's script, a line for each request, and then behaves."""

    def do_GET(self):
        self.server.requests.append(self.path)
        act = self.server.script.pop(0) if self.server.script else "behave"
        body = {"page": b"\n<!DOCTYPE html><p>Sign in", "lie": CONTENT[::-1], "empty": b""}.get(act, CONTENT)
        self.send_response(404 if act == "gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if act in ("cut", "stall") else body)
        if act == "stall":
            self.server.finished.wait()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.finished = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("act", "sha256"),
    [(act, sha256) for act in ("cut", "stall", "page", "empty", "gone") for sha256 in (SHA256, None)]
    + [("lie", SHA256)],
)
def test_nothing_bad_is_kept_and_the_next_run_recovers(server, tmp_path, monkeypatch, act, sha256):
    file = RemoteFile("r.csv", (f"{server.url}/r.csv",), sha256)
    server.script += [act] * download.ATTEMPTS
    with monkeypatch.context() as patch, pytest.raises(Unavailable) as refusal:
        patch.setattr(download, "STALL_SECONDS", 0.1 if act == "stall" else 30)
        obtain(file, "shop", tmp_path)
    assert file.urls[0] in str(refusal.value) and str(tmp_path / "shop" / "r.csv") in str(refusal.value)
    assert not files_in(tmp_path)
    assert obtain(file, "shop", tmp_path).read_bytes() == CONTENT


def test_it_tries_the_next_url_then_again_and_downloads_once(server, tmp_path, capsys):
    file = RemoteFile("r.csv", (f"{server.url}/1", f"{server.url}/2"), SHA256)
    server.script += ["gone", "cut", "lie"]
    for _ in range(2):
        assert obtain(file, "shop", tmp_path, progress=True).read_bytes() == CONTENT
    assert server.requests == ["/1", "/2", "/1", "/2"]
    printed = capsys.readouterr()
    assert "100%" in printed.err and not printed.out


def test_a_download_has_the_usual_mode_so_that_a_data_folder_can_be_shared(server, tmp_path):
    (usual := tmp_path / "usual").touch()
    assert obtain(RemoteFile("r.csv", (server.url,)), "shop", tmp_path).stat().st_mode == usual.stat().st_mode


def test_a_mirror_is_verified_and_replaces_the_network(server, tmp_path):
    file, data, mirror = RemoteFile("r.csv", (server.url,), SHA256), tmp_path / "data", tmp_path / "mirror"
    with pytest.raises(Unavailable, match="not in the mirror"):
        obtain(file, "shop", data, mirror)
    (mirror / "shop").mkdir(parents=True)
    (mirrored := mirror / "shop" / "r.csv").write_bytes(CONTENT)
    assert obtain(file, "shop", data, mirror) == mirrored
    mirrored.write_bytes(b"edited")
    with pytest.raises(Unavailable, match="not the published file"):
        obtain(file, "shop", data, mirror)
    assert (server.requests, files_in(tmp_path)) == ([], [mirrored])


@pytest.mark.parametrize(("folder", "name"), [("../x", "r.csv"), ("..", "r.csv"), ("shop", "/tmp/r.csv")])
def test_names_stay_inside_the_data_folder(tmp_path, folder, name):
    with pytest.raises(InputError, match="cannot name a file"):
        obtain(RemoteFile(name), folder, tmp_path)
