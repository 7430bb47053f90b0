"""The real H2O. Each start of its JVM takes seconds, so each test checks all that it can."""

import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import httpx
import numpy as np
import psutil
import pytest
from helpers import day, simulated_frame, timeline_of

from kgdrive._common.days import day_number
from kgdrive._common.errors import KgdriveError
from kgdrive.evaluation.metrics import measure
from kgdrive.tabular import automl, h2o_jobs
from kgdrive.tabular.automl import AutoMLPredictor
from kgdrive.tabular.features import FeatureTable
from kgdrive.tabular.h2o_process import shared_h2o

needs_h2o = pytest.mark.skipif(bool(h2o_jobs.install_advice()), reason=h2o_jobs.install_advice() or "")
SEARCH = """
import numpy as np
from kgdrive.tabular import h2o_jobs
h2o_jobs.search({"training": {"x": np.arange(99), "label": np.arange(99) % 2}}, time_limit=600)
"""


def wait_for(find):
    for _ in range(6000):
        with suppress(psutil.NoSuchProcess):
            if found := find():
                return found
        time.sleep(0.05)
    pytest.fail("it never happened")


def jvm_under(pid=None):
    return next((child for child in psutil.Process(pid).children(recursive=True) if child.name() == "java"), None)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@needs_h2o
def test_it_learns_behind_a_password_on_loopback_and_scores_when_loaded(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(automl, "_NEGATIVE_ROWS", 1500)
    monkeypatch.setattr(h2o_jobs, "MAX_MODELS", 2)
    timeline, predictor = timeline_of(simulated_frame()), AutoMLPredictor(FeatureTable(counters=("smart5", "smart197")))
    with ThreadPoolExecutor() as pool:
        fitting, java = pool.submit(predictor.fit, timeline, day(59)), wait_for(jvm_under)
        wait_for(lambda: any(link.status == psutil.CONN_ESTABLISHED for link in java.net_connections()))
        assert {link.laddr.ip.removeprefix("::ffff:") for link in java.net_connections()} == {"127.0.0.1"}
        assert not java.net_connections("udp")
        port = java.cmdline()[java.cmdline().index("-port") + 1]
        assert httpx.get(f"http://127.0.0.1:{port}/3/Cloud", trust_env=False, timeout=None).status_code == 401
        fitting.result()
    assert has_ended(java)
    assert {"GLM", "StackedEnsemble"} <= {entry.model.partition("_")[0] for entry in predictor.leaderboard}

    # A second copy of each drive, with its labels turned over and no days after the 80th.
    early = timeline.until(day(80))
    copy = replace(early, entity=early.entity + timeline.entity.max() + 1, failed=~early.failed)
    both = replace(
        timeline,
        **{name: np.r_[getattr(timeline, name), getattr(copy, name)] for name in ("entity", "day", "failed")},
        values={name: np.r_[column, copy.values[name]] for name, column in timeline.values.items()},
        links={
            name: link.take(np.r_[0 : len(timeline), np.flatnonzero(timeline.day <= early.day.max())])
            for name, link in timeline.links.items()
        },
    )
    risk, copied = np.split(AutoMLPredictor.load(predictor.save()).risk(both, day(60)), [len(timeline)])
    np.testing.assert_array_equal(copied, risk[timeline.day <= early.day.max()])
    np.testing.assert_array_equal(np.isnan(risk), timeline.day < day_number(day(60)))
    quality = measure(timeline, risk, day_number(day(60)), 30)
    assert quality.average_precision > 5 * quality.observed_rate
    assert 0.4 < quality.mean_risk / quality.observed_rate < 2.5
    assert np.isnan(predictor.risk(timeline, day(200))).all()
    assert not list(tmp_path.iterdir())


@needs_h2o
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_the_jvm_and_its_files_go_with_the_parent(ending, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    handle_interrupts = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    parent = subprocess.Popen([sys.executable, "-c", handle_interrupts + SEARCH], stderr=subprocess.DEVNULL)
    java = wait_for(lambda: jvm_under(parent.pid))
    worker = java.parent()
    parent.send_signal(ending)
    assert parent.wait() == -ending
    wait_for(lambda: has_ended(worker))
    assert has_ended(java)
    assert not list(tmp_path.iterdir())


@needs_h2o
def test_jobs_in_a_shared_block_use_one_jvm_until_one_fails(monkeypatch, tmp_path):
    def start_job():
        with shared_h2o() as process, process.job_folder(h2o_jobs._java(), h2o_jobs._jar()):
            return wait_for(jvm_under)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with shared_h2o():
        assert not list(tmp_path.iterdir())
        first = start_job()
        assert start_job() == first
        with pytest.raises(KgdriveError, match=r"H2O stopped: .*Missing magic number"):
            h2o_jobs.score(b"not a model", [{"x": np.arange(3)}])
        assert has_ended(first)
        second = start_job()
        assert not has_ended(second)
    assert has_ended(second)
    assert not list(tmp_path.iterdir())


@needs_h2o
def test_a_java_that_will_not_start_gives_its_reason(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:NoSuchOption")
    with pytest.raises(KgdriveError, match=r"H2O stopped: .*Could not create the Java"):
        h2o_jobs.search({"training": {"x": np.arange(9), "label": np.arange(9) % 2}}, time_limit=5)


@needs_h2o
def test_a_model_of_another_release_is_refused():
    with pytest.raises(KgdriveError, match=r"saved by H2O 3\.0, and .* Train it again"):
        AutoMLPredictor(FeatureTable(), release="3.0").risk(timeline_of(simulated_frame(5, 5)))


def test_folds_keep_drives_whole_and_share_out_the_failures():
    entity = np.repeat(np.arange(0, 60, 2), 4)
    positive = (entity % 10 == 0) & (np.arange(120) % 4 == 3)
    folds = automl._folds(entity, positive, seed=0)
    assert (folds.reshape(-1, 4) == folds[::4, None]).all()
    assert np.bincount(folds[positive]).tolist() == [2, 2, 2]
