"""The largest inputs that kgdrive accepts, so that no file can fill the memory. docs/limits.md explains each limit."""

from kgdrive._common.errors import KgdriveError

LINE_BYTES = 4 << 20
COLUMNS = 16_384
SHEET_CELLS = 100_000_000
EXPANSION = 200  # times an archive's own size
EXPANSION_FREE_BYTES = 64 << 20  # Any archive may expand to this size.
YAML_BYTES = 1 << 20
YAML_DEPTH = 50
YAML_NODES = 100_000  # with each alias written out
STATEMENTS = 100_000  # a mapping's pairs of predicate and object
JSON_BYTES = 256 << 20
JSON_DEPTH = 100
XML_BYTES = 256 << 20  # the part of a file that must be in memory at once
XML_DEPTH = 256  # libxml2's own limit, which cannot be set
RECORD_COMBINATIONS = 100_000  # the rows that the values of one JSON or XML record may combine into


def check_expansion(name: str, stored: int, expanded: int) -> None:
    if expanded > max(EXPANSION_FREE_BYTES, EXPANSION * stored):
        raise KgdriveError(f"{name} expands to over {EXPANSION} times its size. If it is real data, unpack it first.")


def check_columns(place: str, count: int) -> None:
    if count > COLUMNS:
        raise KgdriveError(f"{place} has {count:,} columns, and the limit is {COLUMNS:,}. Remove those not needed.")


def line_too_long(place: str) -> KgdriveError:
    return KgdriveError(f"{place} is longer than {LINE_BYTES >> 20} MB. Check that the file has a line for each row.")
