"""The `fetch` command: works out which of Backblaze's archives cover some quarters or years, and downloads them.

`download` does the transfer. `build_kg` reads the zip files as they are.
"""

import re
from pathlib import Path

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike
from kgdrive.sources.download import download_zip

BACKBLAZE = "https://f001.backblazeb2.com/file/Backblaze-Hard-Drive-Data/"
_FIRST_YEAR, _FIRST_YEAR_OF_QUARTERS = 2013, 2016


def fetch(*periods: str, folder: PathLike = ".", base_url: str | None = None) -> list[Path]:
    """Downloads Backblaze's drive data. An archive that is already in the folder is not downloaded again.

    Args:
        *periods: Quarters such as "2020Q3", or whole years such as "2020".
        folder: Where to save the archives. It is created if it does not exist.
        base_url: The address of a mirror to use in place of Backblaze's.

    Returns:
        The paths of the zip files.
    """
    if not periods:
        raise KgdriveError("Name a quarter, such as 2020Q3, or a year.")
    address = BACKBLAZE if base_url is None else base_url
    if not re.match(r"https?://[^/]", address, re.IGNORECASE):
        raise KgdriveError(f"--base-url {address!r} is not a web address. Begin it with https://.")
    paths = [
        Path(folder, name) for name in dict.fromkeys(name for period in periods for name in _archive_names(period))
    ]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in paths:
        download_zip(f"{address.rstrip('/')}/{path.name}", path)
    return paths


def _archive_names(period: str) -> list[str]:
    """Returns the names of the zip files that cover a period. "2020Q3", "q3-2020" and "2020 Q3" all mean the same."""
    normalised = re.sub(r"^(Q\d)(\d{4})$", r"\2\1", re.sub(r"[-_ /]", "", str(period).upper()))
    if not (found := re.fullmatch(r"([0-9]{4})(?:Q([1-4]))?", normalised)):
        raise KgdriveError(f"{period!r} is not a quarter or a year. Write it like 2020Q3 or 2020.")
    year = int(found[1])
    if year < _FIRST_YEAR:
        raise KgdriveError(f"Backblaze's data begins in {_FIRST_YEAR}. Ask for that year or a later one.")
    if year >= _FIRST_YEAR_OF_QUARTERS:
        return [f"data_Q{quarter}_{year}.zip" for quarter in found[2] or "1234"]
    if found[2]:
        raise KgdriveError(f"Backblaze published {year} as one archive. Ask for {year}.")
    return [f"data_{year}.zip"]
