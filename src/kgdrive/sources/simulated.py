"""Simulates a fleet of drives, and writes it as Backblaze's daily CSV files for the demo and the tests.

Most failures follow some days of growing error counts, some come without warning, and some healthy drives have bursts
of errors. The data shows kgdrive at work. It says nothing about how well real failures can be predicted.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from kgdrive._common.errors import KgdriveError
from kgdrive._common.files import PathLike

_MODEL_PREFIX = "SIMULATED "
FIRST_DAY = date(2025, 1, 1)

# Each model's terabytes, share of the fleet and failures per drive-year. The rates are well above real ones,
# so that a small fleet has enough failures to learn from.
_MODELS = ((4, 0.3, 0.25), (8, 0.4, 0.12), (16, 0.3, 0.06))
_SILENT_FAILURE_SHARE = 0.3
_HARMLESS_BURSTS_A_YEAR = 0.12
_RETIREMENTS_A_YEAR = 0.15


def simulate(folder: PathLike, *, drives: int = 2000, days: int = 180, seed: int = 0) -> Path:
    """Writes a simulated fleet as Backblaze's daily CSV files.

    Args:
        folder: A new or empty folder for the files.
        drives: The number of drives.
        days: The number of days, which begin on 2025-01-01.
        seed: The random seed. The same arguments always give the same fleet.

    Returns:
        The folder's path.
    """
    path = Path(folder)
    if drives < 1 or days < 1 or seed < 0:
        raise KgdriveError("A simulated fleet needs at least one drive and one day, and a seed that is not negative.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise KgdriveError(f"{path} is not empty. Name a new folder for the simulated files.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:  # an interrupted run leaves no partial fleet
        write_fleet(draft := Path(scratch) / "fleet", drives, days, seed)
        draft.replace(path)
    return path


def simulated_days(readings: pa.Table) -> set[date]:
    """Returns the days on which any of the readings has a simulated model or serial number."""
    by_model = pc.starts_with(readings["model"], _MODEL_PREFIX).fill_null(False)
    by_serial = pc.match_substring_regex(readings["serial_number"], r"^SIM\d{5}$")
    return set(readings["date"].filter(pc.or_(by_model, by_serial)).unique().to_pylist())


def write_fleet(folder: Path, drives: int, days: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for day, table in simulate_days(drives, days, seed):
        with (folder / f"{day}.csv").open("wb") as file:
            file.write(",".join(table.column_names).encode() + b"\n")
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))


def simulate_days(drives: int, days: int, seed: int) -> Iterator[tuple[date, pa.Table]]:
    """Yields each day's date and its table of readings."""
    random = np.random.default_rng(seed)

    def day_of_event(yearly_rate: float | NDArray[np.float64]) -> NDArray[np.int64]:
        return random.exponential(365 / yearly_rate, drives).astype(np.int64)

    terabytes, shares, rates = (np.array(column) for column in zip(*_MODELS, strict=True))
    model = random.choice(len(_MODELS), drives, p=shares)
    failure_day = day_of_event(rates[model])
    last_day = np.minimum(failure_day, day_of_event(_RETIREMENTS_A_YEAR))
    first_day = np.where(random.random(drives) < 0.1, random.integers(0, days, drives), 0)
    warning_days = np.where(random.random(drives) < _SILENT_FAILURE_SHARE, 0, random.integers(3, 50, drives))
    burst_start = day_of_event(_HARMLESS_BURSTS_A_YEAR)
    burst_end = burst_start + random.integers(1, 20, drives)
    severity = random.lognormal(0, 1, drives)
    usual_temperature, hours = random.normal(30, 4, drives), random.integers(100, 40_000, drives)
    bad_cable = random.random(drives) < 0.02
    counts = {attribute: np.zeros(drives, np.int64) for attribute in (5, 187, 188, 189, 197, 199)}
    counts[5] += 8 * random.geometric(0.2, drives) * (random.random(drives) < 0.04)  # old damage that never grows
    identity = {
        "serial_number": np.array([f"SIM{number:05}" for number in range(drives)]),
        "model": np.array([f"{_MODEL_PREFIX}{size}TB" for size in terabytes])[model],
        "capacity_bytes": terabytes[model] * 10**12,
    }
    for today in range(days):
        # Wear rises from 0 to 1 over the days of warning before a drive fails.
        wear = np.clip(1 - (failure_day - today) / np.maximum(warning_days, 1), 0, 1) * (warning_days > 0)
        trouble = severity * (wear + 0.3 * ((burst_start <= today) & (today < burst_end)))
        remapped = random.binomial(counts[197], 0.05)
        counts[197] += 8 * random.poisson(0.4 * trouble) - remapped
        counts[5] += remapped + 8 * random.poisson(0.3 * trouble)
        counts[187] += random.poisson(0.5 * trouble * wear)
        counts[188] += random.poisson(0.0005 + 0.02 * trouble)
        counts[189] += random.poisson(0.002, drives)
        counts[199] += random.poisson(0.3 * bad_cable)
        temperature = np.rint(usual_temperature + random.normal(0, 1, drives)).astype(np.int64)
        raw = counts | {9: hours + 24 * today, 190: temperature, 194: temperature, 198: counts[197]}
        raw[10] = np.zeros(drives, np.int64)
        raw[188] = counts[188] * 0x1_0001_0001  # packed three times over, as Seagate does
        day = FIRST_DAY + timedelta(today)
        columns = {"date": pa.repeat(day, drives), **identity, "failure": (failure_day == today).astype(np.int64)}
        columns |= {f"smart_{attribute}_raw": raw[attribute] for attribute in sorted(raw)}
        reports = (random.random(drives) > 0.003) | (failure_day == today)  # a few readings are missing
        yield day, pa.table(columns).filter(reports & (first_day <= today) & (today <= last_day))
