"""Finds, checks and runs SPARQL queries."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode, Store, Variable

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, read_text
from kgdrive.sparql.answer import Answer
from kgdrive.workspace.vocabulary import PREFIXES

Value = str | int | float | Literal | NamedNode

_NEEDS = re.compile(r"^# Needs: (\w+)", re.MULTILINE)
_FORM = re.compile(r"\b(select|ask|construct|describe)\b", re.IGNORECASE)
_UPDATE = re.compile(r"^\s*(insert|delete|load|clear|drop|create|copy|move|add|with)\b", re.IGNORECASE | re.MULTILINE)


def named_queries() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "queries").glob("*.rq"))}


def needed_values(text: str) -> list[str]:
    """The variables that a query's `# Needs:` lines ask for."""
    return _NEEDS.findall(text)


@dataclass(frozen=True)
class Query:
    text: str
    place: str
    values: dict[Variable, Literal | NamedNode]

    def run(self, store: Store, **dataset: Any) -> Answer:
        """`dataset` takes Oxigraph's `default_graph` and `named_graphs`."""
        return Answer(store.query(self.text, prefixes=PREFIXES, substitutions=dict(self.values.items()), **dataset))


def prepare(query: PathLike, values: Mapping[str, Value]) -> Query:
    """A name, a file or the text itself, checked without touching the workspace. `values` are bound, never spliced."""
    text, place = _find(query)
    for name in needed_values(text):
        if name not in values:
            raise KgdriveError(f"{place} needs a value. Add --set {name}=VALUE.")
    return prepare_text(text, values, place)


def prepare_text(text: str, values: Mapping[str, Value], place: str = "The query") -> Query:
    """Like `prepare`, for text that must never be taken for a file's name."""
    try:
        terms = {Variable(k): v if isinstance(v, Literal | NamedNode) else Literal(v) for k, v in values.items()}
    except ValueError as error:
        raise KgdriveError(f"--set takes the name of a variable, without the `?`: {error}.") from None
    prepared = Query(text, place, terms)
    _check(prepared)
    return prepared


def _find(query: PathLike) -> tuple[str, str]:
    text, names = str(query), named_queries()
    if text in names:
        return read_text(names[text]), text
    if os.path.exists(text):  # noqa: PTH110 (Path.exists raises on a query longer than a file name)
        return read_text(Path(text)), text
    if not re.search(r"[\s{<]", text):
        raise KgdriveError(f"{text!r} is not SPARQL, a file or a named query. {suggest(text, names)}")
    return text, "The query"


def _defused(text: str) -> str:
    """Misspells `service`. Names that differed still do, or an unknown prefix could pass for a declared one."""
    return re.sub(r"(?i)(?<=ser)(v|w+)(?=ice)", lambda found: {"v": "w", "V": "W"}.get(found[0], f"w{found[0]}"), text)


def _check(query: Query) -> None:
    # Oxigraph would follow SERVICE onto the network, and cannot be told not to. With that word misspelt the query
    # still parses, unless it was the keyword: so Oxigraph's own parser tells keyword from text.
    values = {Variable(_defused(name.value)): term for name, term in query.values.items()}
    try:
        Query(_defused(query.text), query.place, values).run(Store())
    except SyntaxError as error:
        raise KgdriveError(_explain(query, str(error))) from None
    except RuntimeError as error:
        cure = " A variable given to --set must be in the SELECT list." if "variable" in str(error) else ""
        raise KgdriveError(f"{query.place} cannot run: {error}.{cure}") from None


def _explain(query: Query, error: str) -> str:
    if _parses(re.sub(r"(?i)service(\s+silent)?", "GRAPH", query.text)):
        return f"{query.place} uses SERVICE, which would reach the network. Query that endpoint directly."
    if (update := _UPDATE.search(query.text)) and not _FORM.search(query.text[: update.start()]):
        return f"{query.place} is an update, and SPARQL only reads here. Change the graph with `kgdrive build-kg`."
    declared = {*PREFIXES, *re.findall(r"(?i)prefix\s+([\w.-]*):", query.text)}
    code = re.sub(r"""<[^\s>]*>|"[^"\n]*"|'[^'\n]*'|#.*""", " ", query.text)
    if unknown := [name for name in re.findall(r"(?<![\w:?$.-])([A-Za-z][\w-]*):", code) if name not in declared]:
        return f"{query.place} uses the prefix {unknown[0]!r}, which is unknown. Add PREFIX {unknown[0]}: <IRI>."
    if "variable that is unbound" in error:
        return f"{query.place} selects a variable that is neither grouped nor aggregated. Add it to GROUP BY."
    if not (found := re.match(r"error at (\d+):(\d+): (.*)", error, re.DOTALL)):
        return f"{query.place} is not valid SPARQL: {error}"
    expected = found[3] if len(found[3]) < 80 and "\n" not in found[3] else "check the spelling and the brackets"
    return f"{query.place} is not valid SPARQL at or before line {found[1]}, column {found[2]}: {expected}."


def _parses(text: str) -> bool:
    if re.search(r"(?i)service", text):
        return False
    try:
        Store().query(text, prefixes=PREFIXES)
    except (SyntaxError, RuntimeError):
        return False
    return True
