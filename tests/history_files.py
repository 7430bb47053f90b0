"""Writes outputs of smartctl as the other tools that keep a history would have written them."""

import json
import re
from datetime import UTC, datetime

from smartctl_outputs import NOON, attribute, disk

from kgdrive.sources.smartctl.documents import SmartctlOutputs

BANNER = "smartctl 7.3 2022-02-28 r5338 [x86_64-linux] (local build)\n\n=== START OF INFORMATION SECTION ===\n"
WD = "WDC WD40EFRX-68N32N0"
NAMES = {5: "Reallocated_Sector_Ct", 9: "Power_On_Hours", 188: "Command_Timeout", 194: "Temperature_Celsius",
         197: "Current_Pending_Sector", 198: "Offline_Uncorrectable"}  # fmt: skip


def full_disk(serial="WD-1", seconds=0, raws=None, names=NAMES, **more):
    """A hard disk whose attributes have names and thresholds."""
    output = disk(serial, seconds=seconds, **{"model_name": WD} | more)
    raws = dict.fromkeys(NAMES, 0) | {9: output["power_on_time"]["hours"], 194: 30} | (raws or {})
    table = [attribute(n, raw, name=names[n], thresh=10 * (n == 5), when_failed="") for n, raw in sorted(raws.items())]
    return output | {"ata_smart_attributes": {"table": table}}


def _table(output):
    return output["ata_smart_attributes"]["table"]


def as_text(output):
    rows = "".join(
        f"{row['id']:3} {row['name']:23} 0x0033   {row['value']:03}   100   {row['thresh']:03}    Pre-fail  Always   "
        f"{'FAILING_NOW' if row['when_failed'] else '    -      '} {row['raw']['string']}\n"
        for row in _table(output)
    )
    return (
        f"{BANNER}Device Model:     {output['model_name']}\nSerial Number:    {output['serial_number']}\n"
        f"Local Time is:    {output['local_time']['asctime']}\n\nSMART overall-health self-assessment test result: "
        f"{'PASSED' if output['smart_status']['passed'] else 'FAILED!'}\n\n"
        f"ID# ATTRIBUTE_NAME          FLAG     VALUE WORST THRESH TYPE      UPDATED  WHEN_FAILED RAW_VALUE\n{rows}\n"
    )


def as_log(output):
    groups = "".join(f"\t{row['id']};{row['value']};{row['raw']['value']};" for row in _table(output))
    return f"{datetime.fromtimestamp(output['local_time']['time_t'])};{groups}\n"


def _samples(output):
    device = {"device": output["device"]["name"].removeprefix("/dev/")}
    identity = {key: output[key] for key in ("model_name", "serial_number")} | {"protocol": "ATA"}
    yield "smartctl_device", device | identity, 1
    yield "smartctl_device_smartctl_exit_status", device, 0
    yield "smartctl_device_smart_status", device, int(output["smart_status"]["passed"])
    yield "smartctl_device_power_on_seconds", device, output["power_on_time"]["hours"] * 3600
    for row in _table(output):
        for kind, value in (("raw", row["raw"]["value"]), ("value", row["value"]), ("thresh", row["thresh"])):
            labels = {"attribute_id": str(row["id"]), "attribute_name": row["name"], "attribute_value_type": kind}
            yield "smartctl_device_attribute", device | labels, value


def as_scrape(output):
    return "".join(
        f"{name}{{{','.join(f'{key}={json.dumps(text)}' for key, text in labels.items())}}} {value:e}\n"
        for name, labels, value in _samples(output)
    )


def as_range_query(outputs):
    series = {}
    for output in outputs:
        for name, labels, value in _samples(output):
            metric = labels | {"__name__": name, "instance": "nas1:9633"}
            entry = series.setdefault(json.dumps(metric), {"metric": metric, "values": []})
            entry["values"].append([output["local_time"]["time_t"], str(value)])
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": list(series.values())}})


def as_ceph(outputs):
    times = (datetime.fromtimestamp(output["local_time"]["time_t"], UTC) for output in outputs)
    return json.dumps({f"{time:%Y%m%d-%H%M%S}": output for time, output in zip(times, outputs, strict=True)}, indent=4)


WRITERS = {
    "json": lambda outputs: "".join(json.dumps(output) + "\n" for output in outputs),
    "text": lambda outputs: "".join(map(as_text, outputs)),
    "smartd": lambda outputs: "".join(map(as_log, outputs)),
    "ceph": as_ceph,
    "query": as_range_query,
}


def write_history(folder, form, outputs):
    """Writes one drive's outputs to a file in a folder, and returns its path."""
    model, serial = (re.sub(r"\W", "_", outputs[0][key]) for key in ("model_name", "serial_number"))
    path = folder / (f"attrlog.{model}-{serial}.ata.csv" if form == "smartd" else f"{serial}.{form}")
    folder.mkdir(exist_ok=True)
    path.write_text(WRITERS[form](outputs))
    return path


def parse(content, name="a.txt"):
    documents = SmartctlOutputs()
    documents.read(content if isinstance(content, bytes) else content.encode(), name, NOON)
    documents.unpack()
    return documents


def only_reading(content, name="a.txt"):
    (reading,) = parse(content, name).readings
    return reading
