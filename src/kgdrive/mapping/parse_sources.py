"""Parses the `sources` of a YARRRML mapping: which local file to read and in what format, or which table or query."""

import codecs
from pathlib import PurePath

from kgdrive._common.errors import suggest
from kgdrive.mapping.document import YamlNode, items_of
from kgdrive.mapping.rules import Source

# The format that each file extension or `referenceFormulation` stands for.
_FORMATS = {
    "csv": "csv",
    "tsv": "csv",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "parquet": "parquet",
    "jsonpath": "json",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "xpath": "xml",
    "xml": "xml",
    "dataframe": "dataframe",
}
_KEYS = ("access", "type", "referenceFormulation", "iterator", "delimiter", "encoding", "nullValues null")
_DATABASE_KEYS = ("query", "table", "access", "type", "credentials", "queryFormulation", "referenceFormulation")
_DATABASE_TYPES = ("postgresql", "postgres", "sqlite")


def format_of(file_name: str) -> str | None:
    """Returns the format that a file's extension stands for, ignoring `.gz`, or None if the extension is unknown."""
    return _FORMATS.get(PurePath(file_name.lower().removesuffix(".gz")).suffix[1:])


def source_or_name(node: YamlNode, named: dict[str, Source]) -> Source:
    """Parses a triples map's source, which is either written out or the name of one of the `named` sources."""
    if node.is_list or node.is_dict or (node.text() not in named and not set(node.text()).isdisjoint("~.")):
        return parse_source(node)
    if node.text() not in named:
        raise node.error(f"there is no source {node.text()!r}. Declare it under `sources`, or write [FILE~csv].")
    return named[node.text()]


def parse_source(node: YamlNode) -> Source:
    """Parses a source in its long form, with keys, or in its short form, `[FILE~FORMAT, ITERATOR]`."""
    nulls: list[YamlNode] = []
    if node.is_dict and node.entries().keys() & {"query", "table"}:
        return _database_source(node)
    if node.is_dict:
        if (kind := node.entries().get("type")) and kind.text().lower() in _DATABASE_TYPES:
            raise kind.error("a database source needs a `table` or a `query`. Add one.")
        if (kind := node.entries().get("type")) and kind.text() != "localfile":
            raise kind.error(f"a source of the type {kind.text()!r} is not supported. Export it to a local file.")
        fields = node.fields(*_KEYS, required=("access",))
        nulls = items_of(fields, "nullValues")
        options = {key: value.text() for key, value in fields.items() if key != "nullValues"}
    elif len(node.items()) in (1, 2):
        options = {key: item.text() for key, item in zip(("access", "iterator"), node.items(), strict=False)}
        if "~" in options["access"]:
            options["access"], options["referenceFormulation"] = options["access"].rsplit("~", 1)
    else:
        raise node.error("expected [FILE~csv], or [FILE~jsonpath, ITERATOR].")
    try:
        return checked_source(options, node.place, tuple(item.text() for item in nulls))
    except ValueError as error:
        raise node.error(str(error)) from None


def _database_source(node: YamlNode) -> Source:
    """Parses a table or query. Its `access` and `credentials` are not used, since only the user names the database."""
    fields = node.fields(*_DATABASE_KEYS, "nullValues null")
    if (kind := fields.get("type")) and kind.text().lower() not in _DATABASE_TYPES:
        raise kind.error(f"a source of the type {kind.text()!r} is not supported. Use SQLite or PostgreSQL.")
    if (language := fields.get("queryFormulation")) and language.text().lower().startswith("sparql"):
        raise language.error("a SPARQL source is not supported. Export its rows to a local file.")
    options = {key: fields[key].text() for key in fields.keys() & {"query", "table", "access"}}
    return checked_source(options, node.place, tuple(item.text() for item in items_of(fields, "nullValues")))


def checked_source(
    options: dict[str, str],
    place: str,
    nulls: tuple[str, ...] = (),
    namespaces: tuple[tuple[str, str], ...] = (),
    typed_json: bool = False,
) -> Source:
    """Builds a source of a YARRRML or RML mapping, and raises `ValueError` if its options are invalid.

    Args:
        options: For a database, `query` or `table`. For a file, `access` and any of `referenceFormulation` (such as
            "csv", "jsonpath" or "xpath", in any case), `iterator`, `delimiter` and `encoding`.
        place: The mapping's file and line, for error messages.
        nulls: The texts that stand for a missing value.
        namespaces: Pairs of a prefix and its IRI, for XPaths.
        typed_json: Whether JSON numbers and booleans give typed literals.

    Returns:
        The source. If a database has both a query and a table, the query is read.
    """
    if options.keys() & {"query", "table"}:
        if format_of(options.get("access", "")):
            raise ValueError("SQL on a file is not supported. Load the file into SQLite, or use conditions.")
        query = options.get("query", "").strip() or None
        table = None if query else options.get("table", "").strip()
        return Source("", "sql", place, nulls=nulls, table=table, query=query)
    access, iterator = options["access"], options.get("iterator") or "$"
    if "://" in access or access.startswith(("//", "\\\\")) or "\0" in access:
        raise ValueError("a source must be a local file. Download it first.")
    declared = options.get("referenceFormulation", format_of(access) or PurePath(access).suffix[1:]).lower()
    if declared not in _FORMATS:
        raise ValueError(f"the source format {declared!r} is not supported. {suggest(declared, _FORMATS)}")
    kind = format_of(access) or _FORMATS[declared]
    if kind == "dataframe":
        access = access.strip("{}")  # Morph-KGC writes the name in braces.
    if kind not in ("json", "xml") and iterator != "$":
        raise ValueError("only a JSON or XML source takes an iterator. Remove it.")
    if kind == "json":
        from kgdrive.formats.json_path import json_path  # Most mappings read tables, and skip these slow imports.

        json_path(iterator)  # raises if it is not valid
    if kind == "xml":
        from kgdrive.formats.xml_path import check_xpath

        check_xpath(iterator := "/" if iterator == "$" else iterator)
    for key in {"delimiter", "encoding"} & options.keys():
        if kind != "csv" and options[key].lower() != "utf-8":
            raise ValueError(f"only a CSV source takes `{key}`. Remove it.")
    delimiter = options["delimiter"].replace("\\t", "\t") if "delimiter" in options else None
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '\r\n\0"'):
        raise ValueError("`delimiter` must be one ASCII character.")
    try:
        encoding = codecs.lookup(options.get("encoding", "utf-8")).name
        "".encode(encoding)  # raises for a codec that is not a text encoding, such as zlib
    except LookupError:
        raise ValueError(f"the encoding {options['encoding']!r} is unknown. Use a name such as latin-1.") from None
    typed_json = typed_json and kind == "json"
    return Source(access, kind, place, delimiter, encoding, nulls, iterator, None, None, namespaces, typed_json)
