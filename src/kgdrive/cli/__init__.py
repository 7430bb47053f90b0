"""The `kgdrive` command line.

Arguments go in, and text and an exit status come out. Each command parses its options, calls the `kgdrive` function of
the same name, and prints the result with the help of `kgdrive.report`. Read `commands.py` first: it lists them all.
"""

import atexit
import gc
import logging
import sys

from kgdrive._common.errors import KgdriveError
from kgdrive.cli.commands import app

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Runs the program. A mistake by the user, or a file that cannot be used, ends it with one line and status 1."""
    # Imports make many objects and no garbage. Searching those for cycles, also at exit, is a fifth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    log = logging.getLogger("kgdrive")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="kgdrive")
    except KgdriveError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}. Check the path, its permissions and the free space.")
