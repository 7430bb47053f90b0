"""Turns a query's name, file or text into a checked `Query`, without touching the workspace.

Updates and SERVICE clauses are refused here, and Oxigraph's syntax errors are reworded to say what to change.
"""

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


class UpdateNotAllowedError(KgdriveError):
    """The text is a SPARQL update, such as INSERT or DELETE, where a query was expected."""


def named_queries() -> dict[str, Path]:
    """Returns the files of the shipped queries, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "queries").glob("*.rq"))}


def needed_values(text: str) -> list[str]:
    """Returns the variables that a query's `# Needs:` lines ask for."""
    return _NEEDS.findall(text)


@dataclass(frozen=True)
class Query:
    """A query's text, with the values to bind to its variables."""

    text: str
    values: dict[Variable, Literal | NamedNode]

    def run(self, store: Store, **dataset: Any) -> Answer:
        """Runs the query. `dataset` takes Oxigraph's `default_graph` and `named_graphs`."""
        return Answer(store.query(self.text, prefixes=PREFIXES, substitutions=dict(self.values.items()), **dataset))


def prepare(query: PathLike, values: Mapping[str, Value]) -> Query:
    """Reads and checks a query, which is the name of a shipped query, a file, or the text itself."""
    text = place = str(query)
    named = named_queries()
    if text in named or os.path.exists(text):  # noqa: PTH110 (Path.exists raises on text longer than a file name)
        text = read_text(named.get(text, Path(text)))
    elif re.search(r"[\s{<]", text):
        place = "The query"
    else:
        raise KgdriveError(f"{text!r} is not SPARQL, a file or a named query. {suggest(text, named)}")
    if missing := [name for name in needed_values(text) if name not in values]:
        raise KgdriveError(f"{place} needs a value. Add --set {missing[0]}=VALUE.")
    return prepare_text(text, values, place)


def prepare_text(text: str, values: Mapping[str, Value], place: str = "The query") -> Query:
    """Checks a query's text, which is never taken for a file's name. Error messages call the query `place`."""
    try:
        terms = {Variable(k): v if isinstance(v, Literal | NamedNode) else Literal(v) for k, v in values.items()}
    except ValueError as error:
        raise KgdriveError(f"--set takes the name of a variable, without the `?`: {error}.") from None
    # Oxigraph would follow SERVICE onto the network, and cannot be told not to. With that word misspelt, a query
    # still parses unless it used the keyword. So a trial on an empty store finds both SERVICE and syntax errors.
    trial = Query(_misspell_service(text), {Variable(_misspell_service(k.value)): v for k, v in terms.items()})
    try:
        trial.run(Store())
    except SyntaxError as error:
        raise _explain_syntax_error(text, place, str(error)) from None
    except RuntimeError as error:
        hint = " A variable given to --set must be in the SELECT list." if "variable" in str(error) else ""
        raise KgdriveError(f"{place} cannot run: {error}.{hint}") from None
    return Query(text, terms)


def _misspell_service(text: str) -> str:
    """Changes "service" to "serwice", "serwice" to "serwwice", and so on.

    Names that differed must still differ afterwards, or an unknown prefix could pass for a declared one.
    """
    return re.sub(r"(?i)(?<=ser)(v|w+)(?=ice)", lambda found: {"v": "w", "V": "W"}.get(found[0], f"w{found[0]}"), text)


def _explain_syntax_error(text: str, place: str, error: str) -> KgdriveError:
    """Works out the likely reason why a query did not parse, and returns the error to raise."""
    if _parses_with_graph_for_service(text):
        return KgdriveError(f"{place} uses SERVICE, which would reach the network. Query that endpoint directly.")
    if (update := _UPDATE.search(text)) and not _FORM.search(text[: update.start()]):
        advice = "Change the graph with `kgdrive build-kg`."
        return UpdateNotAllowedError(f"{place} is an update, and SPARQL only reads here. {advice}")
    declared = {*PREFIXES, *re.findall(r"(?i)prefix\s+([\w.-]*):", text)}
    code = re.sub(r"""<[^\s>]*>|"[^"\n]*"|'[^'\n]*'|#.*""", " ", text)  # Blanks out IRIs, strings and comments.
    for prefix in re.findall(r"(?<![\w:?$.-])([A-Za-z][\w-]*):", code):
        if prefix not in declared:
            return KgdriveError(f"{place} uses the prefix {prefix!r}, which is unknown. Add PREFIX {prefix}: <IRI>.")
    if "variable that is unbound" in error:
        return KgdriveError(f"{place} selects a variable that is neither grouped nor aggregated. Add it to GROUP BY.")
    if not (found := re.match(r"error at (\d+):(\d+): (.*)", error, re.DOTALL)):
        return KgdriveError(f"{place} is not valid SPARQL: {error}")
    expected = found[3] if len(found[3]) < 80 and "\n" not in found[3] else "check the spelling and the brackets"
    return KgdriveError(f"{place} is not valid SPARQL at or before line {found[1]}, column {found[2]}: {expected}.")


def _parses_with_graph_for_service(text: str) -> bool:
    """Returns whether SERVICE was the query's only fault. GRAPH has the same grammar, and reaches no network."""
    text = re.sub(r"(?i)service(\s+silent)?", "GRAPH", text)
    if re.search(r"(?i)service", text):
        return False
    try:
        Store().query(text, prefixes=PREFIXES)
    except (SyntaxError, RuntimeError):
        return False
    return True
