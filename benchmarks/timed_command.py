"""Runs a kgdrive command, and notes how long its Python function took and whether torch was loaded.

usage: python benchmarks/timed_command.py NOTES.json FUNCTION ARGUMENT...

FUNCTION is the public function that the command calls, or "" if there is none. Its time leaves out the start of Python,
the import of its module and the printing of its result.
"""

import json
import sys
import time
from pathlib import Path

import kgdrive
from kgdrive.cli import main

notes_file, name = sys.argv[1:3]
del sys.argv[1:3]
notes = {}


def timed(*arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    notes["function_seconds"] = time.perf_counter() - start
    return result


if name:
    function = getattr(kgdrive, name)
    setattr(kgdrive, name, timed)
try:
    main()
finally:
    Path(notes_file).write_text(json.dumps(notes | {"loads_torch": "torch" in sys.modules}))
