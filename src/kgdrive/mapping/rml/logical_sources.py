"""Reads where a triples map's rows come from: R2RML's logical tables, and the logical sources of either RML.

A database's address and password in a mapping are never used. Only the user names a database.
"""

from pathlib import Path
from urllib.parse import unquote

from kgdrive.mapping.parse_sources import checked_source
from kgdrive.mapping.rml.turtle import RmlNode
from kgdrive.mapping.rules import Source

_PATHS = ("path", "csvw:url", "dcat:downloadURL", "void:dataDump")
_FRAME_NAME = "https://w3id.org/okn/o/sd#name"  # Morph-KGC's mappings name a DataFrame with this property.
_SQL_VERSIONS = ("SQL2008", "SQLite", "PostgreSQL", "MySQL", "Oracle", "MSSQLServer", "DB2", "HSQLDB", "Virtuoso")
# The settings of a CSVW dialect that are supported with only one value, which is the default.
_DIALECT_DEFAULTS = {
    "csvw:header": "true",
    "csvw:headerRowCount": "1",
    "csvw:quoteChar": '"',
    "csvw:doubleQuote": "true",
    "csvw:skipRows": "0",
    "csvw:skipColumns": "0",
    "csvw:trim": "false",
}


def logical_source(node: RmlNode, is_todays: bool) -> Source:
    """Reads a logical source or table. `is_todays` says that it is in today's RML, where JSON values have datatypes."""
    node.allow("source", "referenceFormulation", "iterator", "tableName", "sqlQuery", "query", "sqlVersion", "null")
    for version in node.all("sqlVersion"):
        if version.name not in _SQL_VERSIONS:
            raise version.error(f"the SQL version {version.name!r} is unknown. Use rr:SQL2008.")
    keys = {"table": ("tableName",), "query": ("sqlQuery", "query"), "iterator": ("iterator",)}
    options = {key: found.text() for key, names in keys.items() if (found := node.optional(*names))}
    namespaces, nulls = {}, node.all("null")
    if formulation := node.optional("referenceFormulation"):
        formulation.allow("namespace")
        for each in formulation.all("namespace"):
            namespaces[each.one("namespacePrefix").text()] = each.one("namespaceURL").text()
        options["referenceFormulation"] = "xpath" if formulation.predicates else formulation.name
        if formulation.name in ("SQL2008Table", "SQL2008Query"):
            options[formulation.name.removeprefix("SQL2008").lower()] = node.one("iterator").text()
    if (source := node.optional("source")) or not options.keys() & {"table", "query"}:
        source = source or node.one("source")
        if options.keys() & {"table", "query"}:
            options |= _database_options(source)
        else:
            options |= _file_options(source)
        nulls += source.all("null", "csvw:null")
    try:
        return checked_source(
            options, node.place, tuple(each.text() for each in nulls), tuple(namespaces.items()), is_todays
        )
    except ValueError as error:
        raise node.error(str(error)) from None


def _database_options(source: RmlNode) -> dict[str, str]:
    """Returns the name that a query's source has, if it is a text, so that `checked_source` can refuse a file."""
    if any("sparql-service-description" in predicate for predicate in source.predicates):
        raise source.error("a SPARQL endpoint is not supported as a source. Export its answer to a local file.")
    return {"access": source.text()} if source.is_literal else {}


def _file_options(source: RmlNode) -> dict[str, str]:
    """Reads a source that is a file, and returns its options for `checked_source`."""
    if not source.predicates:
        return {"access": local_path(source)}
    source.allow(*_PATHS, "root", "null", "encoding", "compression", "csvw:dialect", "csvw:null")
    for distribution in source.all("dcat:distribution"):
        return {"access": local_path(distribution.one(*_PATHS))}
    if frame := source.optional(_FRAME_NAME):
        return {"access": frame.text()}
    if not source.all(*_PATHS):
        raise source.error("this kind of source is not supported. Give a local file, or a database's table or query.")
    options = {"access": local_path(source.one(*_PATHS))}
    if (root := source.optional("root")) and root.name != "MappingDirectory":
        folder = Path.cwd() if root.name == "CurrentWorkingDirectory" else Path(root.text())
        options["access"] = str(folder / options["access"])
    readable = "gzip" if options["access"].endswith(".gz") else "none"
    if (compression := source.optional("compression")) and compression.name != readable:
        raise compression.error(f"the compression {compression.name!r} is not supported. Use gzip, in a .gz file.")
    if encoding := source.optional("encoding"):
        options["encoding"] = encoding.name
    if dialect := source.optional("csvw:dialect"):
        dialect.allow("csvw:delimiter", "csvw:encoding", *_DIALECT_DEFAULTS)
        for name, default in _DIALECT_DEFAULTS.items():
            if (value := dialect.optional(name)) and value.text() != default:
                raise value.error(f"{name!r} is supported only as {default!r}.")
        options |= {
            key: found.text() for key in ("delimiter", "encoding") if (found := dialect.optional("csvw:" + key))
        }
    return options


def local_path(node: RmlNode) -> str:
    """Returns the path that a text or a `file:` IRI names. Any other IRI is left for the caller to refuse."""
    text = node.text()
    return unquote(text.removeprefix("file://")) if node.is_iri or text.startswith("file://") else text
