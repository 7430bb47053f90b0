"""Real servers, each in a thread and on a free loopback port, and a real browser."""

import csv
import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from helpers import day
from playwright.sync_api import expect, sync_playwright

import kgdrive
from kgdrive.web.live_workspace import LiveWorkspace
from kgdrive.web.pool import QueryLimits
from kgdrive.web.server import WebServer, listen, make_app
from kgdrive.workspace.folder import Workspace

ODD_SERIALS = ["<script>alert(1)</script>", "a\"b'c\\d&amp;e #?/../$x$", "=1+1"]
ODD_MODEL = '<img src=x onerror="alert(2)">'
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@contextmanager
def running(root, limits=None, **options):
    with listen("127.0.0.1", 0, None) as listener:
        server = WebServer(make_app(LiveWorkspace(Workspace(root), None, "cpu"), limits or QueryLimits(), **options))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def start_once():
    """Like `start`, for a server that a module's tests share."""
    with ExitStack() as stack:
        yield lambda root: stack.enter_context(running(root))


@pytest.fixture
def start():
    """Starts a server on a workspace, and returns a client of it."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(running(*arguments, **options))


@pytest.fixture(scope="session")
def odd():
    """(serials, a model) that would be markup, a query or a formula if they were not kept as text."""
    return ODD_SERIALS, ODD_MODEL


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """40 drives in two pods over 20 days. D00 is going bad, D01 fails on the tenth day, and three have odd names."""
    folder = tmp_path_factory.mktemp("small")
    with (folder / "a.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        places = ["datacenter", "cluster_id", "vault_id", "pod_id"]
        rows.writerow(["date", "serial_number", "model", "failure", "smart_5_raw", "smart_197_raw", *places])
        for number, serial in enumerate([*(f"D{number:02}" for number in range(37)), *ODD_SERIALS]):
            model = ODD_MODEL if serial in ODD_SERIALS else "ST4000DM000"
            for n in range(10 if serial == "D01" else 20):
                errors = 200 * n if serial == "D00" else n if serial in ODD_SERIALS else 0
                rows.writerow(
                    [day(n), serial, model, int((serial, n) == ("D01", 9)), errors, errors, "x", 0, 7, number % 2]
                )
    kgdrive.build_kg(folder / "a.csv", workspace=folder / "workspace", index=False)
    return folder / "workspace"


@pytest.fixture(scope="module")
def client(small):
    """A server that stops with its module, since it would go on loading models beside other tests."""
    with running(small) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(has_touch=True)


@pytest.fixture(scope="module")
def homes():
    """The servers that the tab has been sent to. The last test's page may still ask its server for the icon."""
    return []


@pytest.fixture
def visit(tab, homes):
    """Opens a page of a server. Any console error, dialog or request to another server fails the test."""
    faults = []
    listeners = {
        "console": lambda message: message.type in ("error", "warning") and faults.append(message.text),
        "pageerror": lambda error: faults.append(str(error)),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url.startswith(tuple(homes)) or faults.append(request.url),
    }

    def open_page(client, path="/", size=None):
        homes.append(f"{client.base_url}/")
        tab.set_viewport_size(size or {"width": 1280, "height": 720})
        tab.goto(homes[-1] + path[1:])
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
