"""Gives kgdrive an input far past each limit of docs/limits.md, under a cap on memory and time. Linux only.

usage: python benchmarks/limits.py
"""

import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from kgdrive._common import limits

MEMORY_CAP = 1 << 30
CPU_SECONDS_CAP = 20
TIMES_THE_LIMIT = 10
HEADER = b"date,serial_number,model,failure,smart_5_raw\n"
ROW = b"2018-01-01,A,M,0,1\n"


def drives(folder, name, *parts):
    with (gzip.open if name.endswith(".gz") else open)(folder / name, "wb") as file:
        file.writelines(parts)
    return ["build-kg", name]


def mapping(folder, body, source="a.csv", content=b"id\n1\n"):
    (folder / source).write_bytes(content)
    head = f"prefixes: {{ex: 'http://e/'}}\nmappings:\n  m:\n    sources: [[{source}]]\n    s: ex:$(id)\n"
    (folder / "m.yml").write_text(head + body)
    return ["map", "m.yml"]


def zip_bomb(folder, times):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.csv", "w") as file:
        file.writelines([HEADER, *rows_past_expansion(times)])
    return ["build-kg", "a.zip"]


def rows_past_expansion(times):
    return [ROW * (limits.EXPANSION_FREE_BYTES // 10 // len(ROW))] * (15 * times)


def far_cell(folder, times):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(folder / "a.xlsx")
    return ["build-kg", "a.xlsx"]


def aliases(folder, times):
    levels = "".join(f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(3 * times + 3))
    return mapping(folder, f"authors:\n  - &a0 x\n{levels}")


def pairs(folder, times):
    many = ", ".join(["a"] * int((2 * times * limits.STATEMENTS) ** 0.5))
    return mapping(folder, f"    po: [{{p: [{many}], o: [{many.replace('a', 'ex:a')}]}}]")


def arrays(folder, times):
    record = json.dumps({key: list(range(100 * times)) for key in ("id", "a", "b")}).encode()
    return mapping(folder, "    po: [[ex:p, $(a)$(b)]]", "a.jsonl", record)


def xml(folder, declarations, element):
    return mapping(folder, "", "a.xml", f"<!DOCTYPE id [{declarations}]>{element}".encode())


def entity_tower(times):
    """Returns entities each of which stands for ten of the one before. The last is named `top`."""
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(times + 9))
    return f'<!ENTITY e0 "x">{levels}<!ENTITY top "&e{times + 9};">'


def lengthened(folder, times, command, name="a.json"):
    os.truncate(folder / name, 2 * times * (limits.JSON_BYTES if name == "a.json" else limits.XML_BYTES))
    return command


# Each case is a function and the error message to expect. The function writes an input that is `times` over the
# limit, and returns the arguments of the command that reads it.
CASES = {
    "long header": (lambda f, times: drives(f, "a.csv", b"x" * 2 * times * limits.LINE_BYTES), "line 1 is longer"),
    "long line": (
        lambda f, times: drives(f, "a.csv", HEADER, ROW * 99, b"x" * 2 * times * limits.LINE_BYTES),
        "line 101 is longer",
    ),
    "open quote": (
        lambda f, times: drives(f, "a.csv", HEADER, b'"', ROW * (times * limits.LINE_BYTES // 5)),
        "line 2: a quote opens",
    ),
    "columns": (lambda f, times: drives(f, "a.csv", b"x," * times * limits.COLUMNS, HEADER), "columns, and the limit"),
    "zip expansion": (zip_bomb, "expands to over"),
    "gzip expansion": (lambda f, times: drives(f, "a.csv.gz", HEADER, *rows_past_expansion(times)), "expands to over"),
    "sheet size": (far_cell, "1,048,576 rows by 16,384 columns"),
    "YAML size": (lambda f, times: mapping(f, "#" * times * limits.YAML_BYTES), "larger than"),
    "YAML aliases": (aliases, "with aliases written out"),
    "YAML depth": (lambda f, times: mapping(f, "    po: " + "[" * 1000 * times), "nested over"),
    "inline calls": (lambda f, times: mapping(f, f"    c: {{f: {'isNull(str=' * 1000 * times})}}"), "nested over"),
    "pairs": (pairs, "pairs of predicate and object"),
    "JSON size, build-kg": (lambda f, times: lengthened(f, times, drives(f, "a.json")), "MB. Split it"),
    "JSON size, map": (lambda f, times: lengthened(f, times, mapping(f, "", "a.json")), "MB of JSON"),
    "JSON depth, build-kg": (lambda f, times: drives(f, "a.json", b'{"a":' * 10_000 * times), "nested over"),
    "JSON depth, map": (lambda f, times: mapping(f, "", "a.jsonl", b"[" * 10_000 * times), "nested over"),
    "JSON line": (lambda f, times: mapping(f, "", "a.jsonl", b"1" * 2 * times * limits.LINE_BYTES), "is longer"),
    "JSON arrays": (arrays, "combine in over"),
    "XML entities, nested": (lambda f, times: xml(f, entity_tower(times), "<id>&top;</id>"), "has XML entities"),
    "XML entities, in an attribute": (lambda f, times: xml(f, entity_tower(times), "<id a='&top;'/>"), "XML entities"),
    "XML entity, long and repeated": (
        lambda f, times: xml(f, f'<!ENTITY e "{"x" * 50_000 * times}">', f"<id>{'&e;' * 50_000 * times}</id>"),
        "has XML entities",
    ),
    "XML entity, another file": (lambda f, times: xml(f, '<!ENTITY e SYSTEM "m.yml">', "<id>&e;</id>"), "XML entities"),
    "XML depth": (lambda f, times: xml(f, "", "<id>" * 100_000 * times), "nested over"),
    "XML text": (lambda f, times: xml(f, "", f"<id>{'x' * 11_000_000 * times}</id>"), "longer than 10 MB"),
    "XML size": (lambda f, times: lengthened(f, times, xml(f, "", "<id>" + " " * 99_999), "a.xml"), "MB of XML"),
}


def run_capped(arguments, folder):
    """Runs kgdrive under the caps, and returns its exit status, stderr and resource use.

    Arrow is told to use malloc, because its own allocators reserve far more memory than they use.
    """

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))

    start = partial(subprocess.Popen, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=cap)
    with start(
        [sys.executable, "-m", "kgdrive", *arguments], env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    ) as process:
        errors = process.stderr.read()
        _, status, use = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), errors, use


def main():
    print(f"Caps: {MEMORY_CAP >> 20} MB and {CPU_SECONDS_CAP} s of CPU.\n")
    print("| Input | Refused | CPU s | Peak MB |\n|---|---|---|---|")
    failures = 0
    for name, (write, message) in CASES.items():
        with TemporaryDirectory() as folder:
            status, errors, use = run_capped(write(Path(folder), TIMES_THE_LIMIT), folder)
        refused = status == 1 and message in errors and "Traceback" not in errors
        failures += not refused
        verdict = "yes" if refused else f"NO: status {status}, {errors[-200:]!r}"
        print(f"| {name} | {verdict} | {use.ru_utime + use.ru_stime:.1f} | {use.ru_maxrss >> 10} |", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
