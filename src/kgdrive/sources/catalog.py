"""Works out a drive's manufacturer, product family and kind from its model name.

Backblaze's tables give only the model. `derived_columns` uses these look-ups to add the rest to the graph.
"""

import re
from functools import lru_cache

CAPACITY = "drive/capacity"  # the path in the graph from a reading to its drive's size in bytes

_MANUFACTURERS = {
    r"Seagate|(ST|OOS)\d|ZA\d": "Seagate",
    r"WDC|WD[ _S\d]|Western Digital|WU[HS]\d": "Western Digital",
    r"HGST|Hitachi|H[DMTU][A-Z]{1,3}\d": "HGST",  # Hitachi's disks were renamed HGST in 2012
    r"Toshiba": "Toshiba",
    r"Samsung|MZ[7-Z]": "Samsung",
    r"Intel|SSD[SP][CE]": "Intel",
    r"Micron|Crucial|MTFD|CT\d+[A-Z]": "Micron",
    r"Kingston": "Kingston",
    r"Kioxia": "Kioxia",
    r"SanDisk": "SanDisk",
    r"SK ?hynix": "SK hynix",
    r"Maxtor": "Maxtor",
    r"Fujitsu": "Fujitsu",
    r"Dell": "Dell",
    r"HPE?\b": "HP",
}

# The product lines that part numbers encode, each under its newest name. The first match wins.
_FAMILIES = {
    r"ST\d+NM": "Seagate Exos",
    r"ST\d+(VN|NE|NT)": "Seagate IronWolf",
    r"ST\d+(VX|VE)": "Seagate SkyHawk",
    r"ST\d+LM": "Seagate Mobile",
    r"ST\d+(D[LMX]|AS)": "Seagate BarraCuda",
    r"WUH72|HUH72": "Ultrastar, helium",
    r"[HW]U[AS]72": "Ultrastar, air",
    r"HMS5C": "MegaScale",
    r"HD[STN](5C|72)": "Deskstar",
    r"WD\d+(EF|FF|KF)": "WD Red",
    r"WD\d+(EA[CDRV]|EZR[SX])": "WD Green",
    r"WD\d+(AA|LP[CV]|EAL|EZ)": "WD Blue",
    r"WD\d+(FA|FZ|BP)": "WD Black",
    r"WD\d+(FR|KR)": "WD Gold",
    r"WD\d+(FB|FY|AB)": "WD Re",
    r"WD\d+PU": "WD Purple",
    r"((?:M[GDNQ]|DT|AL)\d\d)[A-Z]{3}": r"Toshiba \1",
}

_NVME = r"NVMe|SSDP[EF]|\bMZ-?[PQVW][LK]|MTFD[HK]|\bWD.* SN\d{3}"
_SSD = (
    r"SSD|DELLBOSS|MTFD|Micron|Crucial|Kingston|SanDisk|Kioxia|hynix|Intel|ADATA|\bMZ-?7|\bTHNS|\bHFS\d"
    r"|\b[XZ]A\d{3,4}[A-Z]{2}\d|\bWDS\d|\bWD Blue SA|Nytro"
)


@lru_cache(maxsize=4096)
def manufacturer(model: str) -> str | None:
    """Returns the manufacturer that the start of a model name shows, or None if it is not known."""
    return next((name for start, name in _MANUFACTURERS.items() if re.match(start, model, re.IGNORECASE)), None)


def make_of(model: str) -> str:
    """Returns the manufacturer, with one name for all that are not known."""
    return manufacturer(model) or "unknown make"


@lru_cache(maxsize=4096)
def family(model: str) -> str | None:
    """Returns the product line that a model's part number belongs to, or None if it is not known."""
    found = ((re.search(rf"\b(?:{part})", model), name) for part, name in _FAMILIES.items())
    return next((match.expand(name) for match, name in found if match), None)


def drive_kind(model: str) -> str:
    """Guesses "NVMe", "SSD" or "HardDisk" from a model name, for a source that does not state the kind.

    An unknown model is taken for a hard disk, since Backblaze's only other drives are the SSDs that it boots from.
    """
    if re.search(_NVME, model, re.IGNORECASE):
        return "NVMe"
    return "SSD" if re.search(_SSD, model, re.IGNORECASE) else "HardDisk"
