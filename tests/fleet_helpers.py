"""A running fleet in the default workspace: its tables and smartctl outputs are dated in days before today."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from helpers import write_csv
from typer.testing import CliRunner

import kgdrive
from kgdrive.cli.commands import app


def days_ago(days):
    return date.today() - timedelta(days)


def add_table(*rows, columns="smart_5_raw,smart_197_raw,host"):
    """Adds rows, each with the days ago, the serial number and a value for each of the columns."""
    lines = [",".join(map(str, [days_ago(ago), serial, "ST4000DM000", 0, *cells])) for ago, serial, *cells in rows]
    header = f"date,serial_number,model,failure,{columns}"
    kgdrive.build_kg(write_csv(Path("table.csv"), *lines, header=header), index=False)


def call(path, ago, **fields):
    moment = datetime.combine(days_ago(ago), datetime.min.time(), UTC) + timedelta(minutes=1)
    known = {"json_format_version": [1, 0], "smartctl": {"exit_status": 0}, "host": "nas"}
    return known | {"local_time": {"time_t": int(moment.timestamp())}, "device": {"name": f"/dev/{path}"}} | fields


def disk(serial, path, ago=0, pending=0, passed=True, rotation=7200):
    table = [{"id": n, "raw": {"value": raw, "string": str(raw)}} for n, raw in ((5, 0), (197, pending))]
    fields = {"smart_status": {"passed": passed}, "ata_smart_attributes": {"table": table}, "rotation_rate": rotation}
    return call(path, ago, serial_number=serial, model_name="ST4000DM000", **fields)


def asleep(path, ago=0):
    return call(path, ago, smartctl={"exit_status": 2, "messages": [{"string": "Device is in STANDBY mode, exit(2)"}]})


def build(*calls):
    Path("calls.jsonl").write_text("".join(json.dumps(each) + "\n" for each in calls))
    kgdrive.build_kg("calls.jsonl", index=False)


def listed(**options):
    return kgdrive.predict(**options).set_index("serial_number")


def run(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return done.exit_code, done.stdout.splitlines()


def check(*options):
    return run("predict", "--check", *options)
