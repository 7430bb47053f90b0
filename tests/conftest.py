import gc
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
from helpers import build_from, day, simulated_frame
from hypothesis import settings
from postgres_server import postgres  # noqa: F401

import kgdrive
from kgdrive.forecast.rgcn import settings as rgcn_settings
from kgdrive.forecast.rgcn.settings import Settings

settings.register_profile("kgdrive", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("kgdrive")

# On the tests' small tables, Java's optimising compiler costs more time than it saves.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KGDRIVE_WORKSPACE", raising=False)


@pytest.fixture(scope="session")
def fleet():
    """A simulated fleet of 900 drives over 100 days. Copy it before changing it."""
    return simulated_frame()


@pytest.fixture(scope="session")
def built_fleet(fleet, tmp_path_factory):
    """A workspace of `fleet`, with no model and no index. Use a copy of it."""
    return build_from(fleet, tmp_path_factory.mktemp("built") / "workspace")


@pytest.fixture(scope="session")
def trained(built_fleet, tmp_path_factory):
    """A workspace of `fleet`, with a model trained up to day 69. Copy it before changing it."""
    root = shutil.copytree(built_fleet, tmp_path_factory.mktemp("trained") / "workspace")
    kgdrive.train_rgcn(until=day(69), device="cpu", workspace=root)
    return root


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """(the folder in which `kgdrive demo` ran, what it printed)."""
    folder = tmp_path_factory.mktemp("demo")
    done = subprocess.run([sys.executable, "-m", "kgdrive", "demo"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


@pytest.fixture
def quick(monkeypatch):
    """Commands train a smaller RGCN."""
    monkeypatch.setattr(rgcn_settings, "Settings", partial(Settings, members=2, epochs=3, batch_rows=500))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the test files import lives to the end, so the garbage collector need not examine it again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process."""
    for item in items:
        shared = [name for name in ("demo", "trained") if name in item.fixturenames]
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.path.stem))
