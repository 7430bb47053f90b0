"""Supplies what some commands need besides a workspace: a server to talk to, a mapping and a labelled graph."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import map as map_benchmark
import small_fleet

_LABELLED_NODES = 2000


class _Handler(SimpleHTTPRequestHandler):
    """Serves a folder as a mirror of Backblaze would, and accepts every message as a webhook would."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments: object) -> None:
        """Keeps the requests out of the benchmark's output."""


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Runs a web server on this machine's loopback address, and yields its host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_all(folder: Path) -> None:
    """Writes every stand-in's files. All hold simulated drives."""
    folder.mkdir(parents=True, exist_ok=True)
    days = [rows for _, rows in small_fleet.daily_rows(date.today())]
    small_fleet.write_csv(folder / "readings.csv", [row for rows in days for row in rows])
    columns = [name for name in days[0][0] if name.startswith("smart_")]
    (folder / "mapping.yml").write_text(map_benchmark.mapping("csv", columns))
    with ZipFile(folder / "data_2013.zip", "w") as archive:
        archive.write(folder / "readings.csv", "readings.csv")
    _write_labelled_graph(folder)


def _write_labelled_graph(folder: Path) -> None:
    """Writes drives in racks in rooms. A drive's label is its room, which is two steps away."""
    drives = range(_LABELLED_NODES)
    triples = [f":drive{drive} :rack :rack{drive % 99} ; :model :model{drive % 7} ." for drive in drives]
    triples += [f":rack{rack} :room :room{rack % 3} ." for rack in range(99)]
    (folder / "graph.ttl").write_text("\n".join(["@prefix : <http://example.org/> .", *triples]))
    for name, part in (("train", drives[::2]), ("test", drives[1::2])):
        rows = [{"node": f"drive{drive}", "label": f"zone{drive % 99 % 3}"} for drive in part]
        small_fleet.write_csv(folder / f"{name}.csv", rows)
