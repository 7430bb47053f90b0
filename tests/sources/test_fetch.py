"""Every test talks to a server of its own on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from filelock import FileLock
from helpers import HEADER
from typer.testing import CliRunner

from kgdrive import KgdriveError, build_kg, fetch, info
from kgdrive.cli.commands import app

NAME = "data_Q3_2020.zip"
PART = Path(f".{NAME}.part")


def archive(drives=300):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        rows = "".join(f"2020-07-01,S{number},M,0,{number}\n" for number in range(drives))
        file.writestr(zipfile.ZipInfo("data_Q3_2020/2020-07-01.csv"), f"{HEADER}\n{rows}")
    return content.getvalue()


WHOLE = archive()


class Handler(BaseHTTPRequestHandler):
    """Answers each request by the next of the server's `faults`, and properly once they are used up."""

    def do_GET(self):
        asked = self.headers.get("Range")
        self.server.requests.append((self.path, asked))
        fault = self.server.faults.pop(0) if self.server.faults else None
        start = int(asked[6:-1]) if asked and fault != "no ranges" else 0
        if isinstance(fault, int) or start >= len(WHOLE):
            return self.send_error(fault or 416)
        body = WHOLE[start:].replace(b"S299", b"X299") if fault == "flipped" else WHOLE[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(10**18 if fault == "huge" else len(body)))
        if start:
            self.send_header("Content-Range", f"bytes {start + (fault == 'wrong range')}-{len(WHOLE) - 1}/{len(WHOLE)}")
        if fault in (None, "other hash"):
            self.send_header("x-bz-content-sha1", hashlib.sha1(b"" if fault else WHOLE).hexdigest())
        self.end_headers()
        self.wfile.write(body[:500] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.requests, server.waits = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/files"
        monkeypatch.setattr("kgdrive.sources.download.sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_quarter_is_fetched_once_and_built_as_it_is(server):
    for _ in range(2):
        done = CliRunner().invoke(app, ["fetch", "2020Q3", "-o", "zips", "--base-url", server.url])
        assert (done.exit_code, done.stdout) == (0, f"zips/{NAME}\n")
    assert server.requests == [(f"/files/{NAME}", None)]
    assert [path.name for path in Path("zips").iterdir()] == [NAME]
    build_kg("zips", index=False)
    assert info().readings == 300


def test_periods_have_backblazes_names(server):
    paths = fetch("2015", "2016", "q1-2016", "2017 q4", base_url=server.url)
    assert [path.stem[5:] for path in paths] == ["2015", "Q1_2016", "Q2_2016", "Q3_2016", "Q4_2016", "Q4_2017"]


@pytest.mark.parametrize(
    ("period", "message"), [("2020Q5", "like 2020Q3"), ("../x", "like"), ("2014Q1", "Ask for 2014"), ("2012", "2013")]
)
def test_a_period_that_has_no_archive_is_refused_before_any_download(server, period, message):
    with pytest.raises(KgdriveError, match=message):
        fetch("2020Q3", period, base_url=server.url)
    assert not server.requests


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["cut"] * 8, list(range(0, 4001, 500))),
        ([503, 429, "cut"], [0, 0, 0, 500]),
        (["cut", "no ranges"], [0, 500]),
        (["cut", "wrong range"], [0, 500, 0]),
        (["flipped"], [0, 0]),
        (["other hash"], [0, 0]),
    ],
)
def test_a_passing_fault_still_gives_the_whole_file(server, faults, starts):
    server.faults += faults
    assert fetch("2020Q3", base_url=server.url)[0].read_bytes() == WHOLE
    assert [int(asked[6:-1]) if asked else 0 for _, asked in server.requests] == starts


def test_a_later_run_goes_on_where_one_gave_up(server):
    server.faults += ["cut", *[503] * 5]
    with pytest.raises(KgdriveError, match=r"503.*run fetch again"):
        fetch("2020Q3", base_url=server.url)
    assert server.waits == [1, 2, 4, 8, 16]
    assert list(Path().iterdir()) == [PART]
    assert fetch("2020Q3", base_url=server.url)[0].read_bytes() == WHOLE
    assert server.requests[-1][1] == "bytes=500-"


@pytest.mark.parametrize(
    ("part", "requests"),
    [(WHOLE, 1), (archive(200)[:-100], 2), (archive(400)[:-100], 2)],
    ids=["whole", "shorter", "longer"],
)
def test_a_part_that_is_whole_or_of_an_older_file(server, part, requests):
    PART.write_bytes(part)
    assert fetch("2020Q3", base_url=server.url)[0].read_bytes() == WHOLE
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    ("faults", "message"),
    [([404], "404.*weeks after"), (["flipped"] * 2, "damaged twice.*CRC"), (["huge"], "more than is free")],
)
def test_a_lasting_fault_leaves_no_file(server, faults, message):
    server.faults += faults
    with pytest.raises(KgdriveError, match=message):
        fetch("2020Q3", base_url=server.url)
    assert not list(Path().iterdir())


def test_another_file_or_download_is_left_alone(server):
    with FileLock(f".{NAME}.lock"), pytest.raises(KgdriveError, match="Another kgdrive"):
        fetch("2020Q3", base_url=server.url)
    Path(NAME).write_text("mine")
    with pytest.raises(KgdriveError, match="not a whole zip"):
        fetch("2020Q3", base_url=server.url)
    assert Path(NAME).read_text() == "mine"
