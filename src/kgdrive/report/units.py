"""`kgdrive systemd-units`: writes the shipped units, so that they run this installation of kgdrive."""

import sys
from importlib.resources import files
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike, make_folder, replacing

_SHIPPED_COMMAND = "/usr/bin/env kgdrive"


def systemd_units(folder: PathLike, *, force: bool = False) -> list[Path]:
    """Writes systemd units for `serve`, for the daily collection with its timer, and for `notify`. It starts nothing.

    Args:
        folder: Where to write them, such as /etc/systemd/system.
        force: Whether to replace units of the same names that have other content.

    Returns:
        The units' paths.
    """
    if not sys.executable.isprintable() or set(sys.executable) & set("\"'\\"):
        raise KgdriveError(f"systemd cannot run {sys.executable!r}. Install kgdrive in another folder.")
    # In a unit, "%" starts a specifier. Python's -P keeps modules in the working directory from being imported.
    command = f'"{sys.executable.replace("%", "%%")}" -P -m kgdrive'
    units = {
        Path(folder, unit.name): unit.read_text(encoding="utf-8").replace(_SHIPPED_COMMAND, command).encode()
        for unit in sorted(files("kgdrive.report").joinpath("systemd").iterdir(), key=lambda unit: unit.name)
    }
    for path, content in units.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise KgdriveError(f"{path} exists with other content. To replace it, add --force.")
    make_folder(Path(folder))
    for path, content in units.items():
        with replacing(path) as file:
            file.write(content)
    return list(units)
