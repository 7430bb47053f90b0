import re
import shutil
import subprocess
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
SERIALS = ['a"b\\c', "<script>", "007"]


@pytest.fixture
def metrics():
    frame = pd.DataFrame({"serial_number": SERIALS, "model": ["M", None, "DELLBOSS VD"], "smart_197_raw": [900, 0, 0]})
    frame.assign(date=date.today(), failure=0).to_parquet("a.parquet")
    kgdrive.build_kg("a.parquet", index=False)
    return kgdrive.predict(output="out.prom"), Path("out.prom").read_text()


def test_the_metrics_are_the_ranking(metrics):
    ranked, text = metrics
    found = {family.name: family.samples for family in text_string_to_metric_families(text)}
    risks = {sample.labels["serial"]: sample.value for sample in found["kgdrive_drive_risk_ratio"]}
    assert risks == ranked.set_index("serial_number")["risk"].dropna().to_dict() and len(risks) == 2
    verdicts = {sample.labels["serial"]: sample.labels["verdict"] for sample in found["kgdrive_drive_verdict"]}
    assert verdicts == dict(zip(SERIALS, ranked["verdict"], strict=True))
    assert [sample.labels["reason"] for sample in found["kgdrive_drive_reason_info"]] == ["900 pending sectors"]
    assert found["kgdrive_newest_reading_timestamp_seconds"][0].value == pd.Timestamp(date.today()).timestamp()
    # node_exporter refuses a file in which a sample has a time.
    assert all(sample.timestamp is None for samples in found.values() for sample in samples)
    with pytest.raises(kgdrive.KgdriveError, match="Leave out --since"):
        kgdrive.predict(output="out.prom", since=date.today())


@needs_promtool
def test_promtool_accepts_the_metrics_and_the_rules_fire_when_they_should(metrics):
    rules, cases = CliRunner().invoke(app, ["alert-rules"]).stdout, Path(__file__).with_name("alert_cases.yml")
    Path("alerts.yml").write_text(rules)
    shutil.copy(cases, ".")
    for command in (["check", "metrics"], ["check", "rules", "alerts.yml"], ["test", "rules", cases.name]):
        done = subprocess.run(["promtool", *command], input=metrics[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"# TYPE {name} " in metrics[1] for name in re.findall(r"kgdrive_\w+", rules + cases.read_text()))
