"""Simulated input to try kgdrive on."""

from pathlib import Path
from tempfile import TemporaryDirectory

from kgdrive.errors import KgdriveError
from kgdrive.files import PathLike
from kgdrive.sources.simulated import write_fleet


def simulate(folder: PathLike, *, drives: int = 2000, days: int = 180, seed: int = 0) -> Path:
    """Write a simulated fleet to a new or empty folder, as Backblaze's daily CSVs."""
    path = Path(folder)
    if drives < 1 or days < 1 or seed < 0:
        raise KgdriveError("A simulated fleet needs at least one drive and one day, and a seed that is not negative.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise KgdriveError(f"{path} is not empty. Name a new folder for the simulated files.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:  # so that the folder appears whole
        write_fleet(draft := Path(scratch) / "fleet", drives, days, seed)
        draft.replace(path)
    return path
