"""Kernels of the mapping functions that test or change text. `table` lists them with their parameters."""

import hashlib
import html
import re
import unicodedata
import uuid
from collections.abc import Callable
from html.entities import codepoint2name
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import map_distinct
from kgdrive._common.errors import suggest


def is_true(values: pa.Array) -> pa.Array:
    """Reads a column as booleans. The texts "true" and "1" are true, and all else, null included, is false."""
    if not pa.types.is_boolean(values.type):
        values = pc.is_in(pc.utf8_lower(values.cast(pa.string())), pa.array(["true", "1"]))
    return values.fill_null(False)


def if_else(test: pa.Array, if_true: pa.Array, if_false: pa.Array | None = None) -> pa.Array:
    return pc.if_else(is_true(test), if_true, if_false)


def equal(first: pa.Array, second: pa.Array) -> pa.Array:
    """Compares texts. A missing value equals the empty text, and any other comparison with it has no result."""
    same = pc.equal(first, second)
    if not same.null_count:
        return same
    return pc.if_else(pc.equal(pc.coalesce(first, second), "").fill_null(False), same.fill_null(True), same)


def regex_in(pattern: str) -> str | None:
    """Returns the regular expression in a pattern that GREL writes as `/.../`, or None if the pattern is plain text."""
    return pattern[1:-1] if len(pattern) > 2 and pattern[0] == pattern[-1] == "/" else None


def contains(text: pa.Array, part: str) -> pa.Array:
    regex = regex_in(part)
    return pc.match_substring_regex(text, regex) if regex else pc.match_substring(text, part)


def replace(text: pa.Array, find: str, replacement: str) -> pa.Array:
    """Replaces every match of `find`. After a regular expression, `$1` in the replacement is its first group."""
    if regex := regex_in(find):
        return pc.replace_substring_regex(text, regex, re.sub(r"\\(.)|\$(\d)", _in_arrow_syntax, replacement))
    return pc.replace_substring(text, find, replacement) if find else text


def _in_arrow_syntax(found: re.Match[str]) -> str:
    """Rewrites an escaped character or a group's number of a Java replacement as Arrow writes it."""
    return "\\" + found[2] if found[2] else found[1].replace("\\", "\\\\")


def replace_characters(text: pa.Array, find: str, replacement: str) -> pa.Array:
    if len(find) != len(replacement):
        raise ValueError("give as many characters to put in as to take out.")
    table = str.maketrans(find, replacement)
    return map_distinct(text, lambda value: value.translate(table), pa.string())


def substring(text: pa.Array, start: str, stop: str | None = None) -> pa.Array:
    return pc.utf8_slice_codeunits(text, position(start), None if stop is None else position(stop))


def position(text: str) -> int:
    """Reads a position, which counts from 0 or, if it is negative, back from the end."""
    if not re.fullmatch(r"-?\d{1,9}", text):
        raise ValueError(f"{text!r} is not a position. Give a whole number.")
    return int(text)


def chomp(text: pa.Array, ending: str) -> pa.Array:
    return pc.if_else(pc.ends_with(text, ending), pc.utf8_slice_codeunits(text, 0, -len(ending) or None), text)


def index_of(text: pa.Array, part: str) -> pa.Array:
    # Arrow's own search counts bytes, and GREL counts characters.
    return map_distinct(text, lambda value: value.find(part), pa.int64())


def last_index_of(text: pa.Array, part: str) -> pa.Array:
    return map_distinct(text, lambda value: value.rfind(part), pa.int64())


def concat(first: pa.Array, second: pa.Array, delimiter: pa.Array | None = None) -> pa.Array:
    return pc.binary_join_element_wise(first, second, "" if delimiter is None else delimiter)


def upper_case(text: pa.Array) -> pa.Array:
    """Follows Unicode's full rules, as GREL does, so "ß" becomes "SS". Arrow changes one letter for one."""
    return map_distinct(text, str.upper, pa.string()) if pc.string_is_ascii(text).false_count else pc.ascii_upper(text)


def lower_case(text: pa.Array) -> pa.Array:
    return map_distinct(text, str.lower, pa.string()) if pc.string_is_ascii(text).false_count else pc.ascii_lower(text)


def title_case(text: pa.Array) -> pa.Array:
    """Capitalises each word. Only white space ends a word, so "o'neil" becomes "O'neil"."""
    return map_distinct(text, lambda value: re.sub(r"\S+", lambda word: word[0].capitalize(), value), pa.string())


def slugify(text: pa.Array) -> pa.Array:
    """Drops accents, turns to lower case, and joins the runs of ASCII letters, digits and underscores by hyphens."""

    def slug(value: str) -> str:
        plain = unicodedata.normalize("NFKD", value.casefold()).encode("ascii", "ignore").decode()
        return "-".join(re.findall(r"\w+", plain.lower()))

    return map_distinct(text, slug, pa.string())


def digest(algorithm: str, text: pa.Array) -> pa.Array:
    return map_distinct(text, lambda value: hashlib.new(algorithm, value.encode()).hexdigest(), pa.string())


def uuids(seeds: pa.Array) -> pa.Array:
    """Returns a UUID for each text. Equal texts give equal UUIDs."""
    return map_distinct(seeds, lambda seed: str(uuid.uuid5(uuid.NAMESPACE_OID, seed)), pa.string())


def escape(text: pa.Array, mode: str) -> pa.Array:
    if mode.lower() not in _ESCAPES:
        raise ValueError(f"the mode {mode!r} is not supported. {suggest(mode, _ESCAPES)}")
    return map_distinct(text, _ESCAPES[mode.lower()], pa.string())


def _escape_html(value: str) -> str:
    """Writes each character that HTML 4 has a name for, such as `<` or `é`, by that name."""
    return "".join(f"&{name};" if (name := codepoint2name.get(ord(letter))) else letter for letter in value)


_ESCAPES: dict[str, Callable[[str], str]] = {
    "html": _escape_html,
    "xml": lambda value: html.escape(value).replace("&#x27;", "&apos;"),
    "url": lambda value: quote_plus(value, safe="*").replace("~", "%7E"),
    "csv": lambda value: '"' + value.replace('"', '""') + '"' if re.search('[",\r\n]', value) else value,
}
