"""Retakes the README's picture of the fleet page.

usage: python benchmarks/screenshot.py WORKSPACE docs/images/fleet.png

The picture shows Backblaze's fleet of 2018, with a model that was trained `--until 2018-05-31`.
"""

import shutil
import sys

from pages import serving
from playwright.sync_api import sync_playwright

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

if __name__ == "__main__":
    workspace, picture = sys.argv[1:]
    with serving(["serve", "--port", "0", "-w", workspace]) as (client, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(str(client.base_url))
        page.screenshot(path=picture)
