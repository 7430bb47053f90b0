"""Times each page of `serve` on the 32,000 real drives of 2018. It can also retake the README's screenshot.

usage: python benchmarks/pages.py WORKSPACE [--screenshot docs/images/fleet.png]

A workspace that does not exist is first built from ../shared, with no SPARQL index, and given a model.
Every request is for a different search or drive, so no cache answers it. Exits with 1 if a page takes a second.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

import kgdrive

HISTORY = Path(__file__).parents[2] / "shared/data/backblaze/st4000dm000_2018h1.parquet"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
REQUESTS = 10


@contextmanager
def serving(workspace: Path) -> Iterator[tuple[str, psutil.Popen]]:
    command = [sys.executable, "-m", "kgdrive", "serve", "--port", "0", "-w", str(workspace)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            while not (address := re.search(r"http://\S+", line := server.stderr.readline() or sys.exit("It ended."))):
                print(line, end="", file=sys.stderr)
            yield address[0], server
        finally:
            server.terminate()


def measure(client: httpx.Client, server: psutil.Process) -> bool:
    ranked = client.get("/api/drives", params={"size": 10_000}).json()
    serials = [drive["serial_number"] for drive in ranked["drives"]]
    calm = serials[:: -max(1, len(serials) // REQUESTS)]
    cases = {
        "fleet, paged": [("/", {"page": 1 + 100 * number}) for number in range(REQUESTS)],
        "fleet, searched and sorted": [("/", {"q": serial[:4], "sort": "-smart5"}) for serial in calm[:REQUESTS]],
        "drive, riskiest": [("/drive", {"serial": serial}) for serial in serials[:REQUESTS]],
        "drive, others": [("/drive", {"serial": serial}) for serial in calm[:REQUESTS]],
    }
    print(f"{ranked['total']:,} working drives\n{'page':28}{'median':>8}{'slowest':>9}{'CPU each':>10}")
    slowest = 0.0
    for name, requests in cases.items():
        before = sum(server.cpu_times()[:2])
        seconds = [
            client.get(path, params=fields).raise_for_status().elapsed.total_seconds() for path, fields in requests
        ]
        cpu, slowest = (sum(server.cpu_times()[:2]) - before) / len(requests), max(slowest, *seconds)
        print(f"{name:28}{statistics.median(seconds):7.2f}s{max(seconds):8.2f}s{cpu:9.2f}s")
    print(f"The server holds {server.memory_info().rss / 1e9:.1f} GB.")
    return slowest < 1


def photograph(url: str, path: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(url)
        page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--screenshot", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    if not options.workspace.exists():
        kgdrive.build_kg(HISTORY, index=False, workspace=options.workspace)
        kgdrive.train_rgcn(until="2018-05-31", workspace=options.workspace)
    started = time.monotonic()
    with serving(options.workspace) as (url, server), httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        print(f"Ready after {time.monotonic() - started:.0f} s.")
        is_quick = measure(client, server)
        if options.screenshot:
            photograph(url, options.screenshot)
    sys.exit(not is_quick)


if __name__ == "__main__":
    main()
