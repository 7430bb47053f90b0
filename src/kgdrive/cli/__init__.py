"""The command line. It parses options, calls `kgdrive`'s functions, and prints what they return."""

import logging
import sys

from kgdrive._common.errors import KgdriveError
from kgdrive.cli.commands import app


def main() -> None:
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
