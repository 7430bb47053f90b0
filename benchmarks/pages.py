"""Starts `kgdrive serve`, and times its pages and API paths."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil
from measuring import CommandError, environment
from steps import QUERY

_REQUESTS = 4


@contextmanager
def serving(
    arguments: Sequence[str], folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Runs `kgdrive` with the arguments of `serve`. Once it answers, this yields a client for it, and its process."""
    command = [sys.executable, "-m", "kgdrive", *arguments]
    with psutil.Popen(command, cwd=folder, env=environment(variables), stderr=subprocess.PIPE, text=True) as server:
        try:
            printed = ""
            while not (address := re.search(r"http://\S+", line := server.stderr.readline())):
                if not line:
                    raise CommandError(printed)
                printed += line
            with httpx.Client(base_url=address[0], timeout=600, trust_env=False) as client:
                client.get("/favicon.ico")
                yield client, server
        finally:
            server.terminate()


def time_pages(
    arguments: Sequence[str], folder: Path, variables: Mapping[str, str], pages: Sequence[str], serials: Sequence[str]
) -> dict[str, Any]:
    """Returns the seconds until the server answers, its peak memory after all requests, and each page's seconds."""
    start = time.perf_counter()
    with serving(arguments, folder, variables) as (client, server):
        figures = {"seconds": time.perf_counter() - start, "cpu_seconds": sum(server.cpu_times()[:2]), "pages": {}}
        for page in pages:
            times = []
            for serial, other in zip(serials[:_REQUESTS], serials[_REQUESTS:], strict=False):
                response = client.get(page.format(serial=serial, other_serial=other, query=QUERY))
                if not response.is_success:
                    raise CommandError(f"{response.url} answered {response.status_code}: {response.text[:500]}")
                times.append(response.elapsed.total_seconds())
            figures["pages"][page] = {"seconds": median(times), "slowest": max(times)}
        kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
        return figures | {"gb": int(kibibytes) * 1024 / 1e9}
