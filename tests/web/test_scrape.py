"""A real Prometheus, on loopback, scrapes /metrics with the configuration that docs/service.md gives."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml
from fleet_helpers import build, call, disk
from helpers import ROOT

import kgdrive

pytestmark = pytest.mark.skipif(not shutil.which("prometheus"), reason="prometheus is not installed")
SERIAL = 'a"b\\c'


def test_prometheus_gets_the_values_with_the_token_and_nothing_without(start):
    log = {"critical_warning": 0, "media_errors": 3, "percentage_used": 17, "available_spare": 98}
    nvme = {"serial_number": "N", "model_name": "SSD", "nvme_smart_health_information_log": log}
    build(disk(SERIAL, "sda", pending=24) | {"temperature": {"current": 41}}, call("nvme0", 0, **nvme))
    Path("groups.csv").write_text("serial_number,bay,group,redundancy\nN,1,tank,1\n")
    kgdrive.build_kg(context="groups", index=False)
    server = start(Path("kgdrive-data"), token="a-token-of-some-length")
    Path("token").write_text("a-token-of-some-length\n")
    (job,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.S)[1])[
        "scrape_configs"
    ]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{server.base_url.port}"]}]
    job["authorization"]["credentials_file"], job["scrape_interval"] = "token", "2s"
    del job["scrape_timeout"]
    stranger = {"job_name": "stranger", "scrape_interval": "1s", "static_configs": job["static_configs"]}
    Path("prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job, stranger]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def values(query):
        with suppress(httpx.HTTPError):
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False)
            return [float(each["value"][1]) for each in answer.raise_for_status().json()["data"]["result"]]

    with subprocess.Popen(
        ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    ) as process:
        try:
            deadline = time.monotonic() + 90
            while (values('up{job="kgdrive"}'), values('up{job="stranger"}')) != ([1], [0]):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            assert values(f"kgdrive_drive_temperature_celsius{{serial=`{SERIAL}`}}") == [41]
            assert values(f"kgdrive_drive_errors{{serial=`{SERIAL}`,counter='smart197'}}") == [24]
            assert values("kgdrive_drive_errors{serial='N'}") == [3]
            assert values("kgdrive_drive_wear_ratio{group='tank',bay='1'}") == [0.17]
            assert values("kgdrive_drive_spare_ratio") == [0.98]
            assert values("kgdrive_group_redundancy_risk_ratio") == [pytest.approx(1 - 0.985 ** (30 / 365))]
            assert values('kgdrive_drives{job="stranger"}') == []
        finally:
            process.terminate()
