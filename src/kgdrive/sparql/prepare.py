"""Turns a query's name, file or text into a checked `Query`, without touching the workspace.

Updates and SERVICE clauses are refused here, before either engine sees the query.
"""

import logging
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
from kgdrive.sparql.arithmetic import risky_arithmetic
from kgdrive.sparql.mistakes import explain_mistake
from kgdrive.sparql.slips import slips
from kgdrive.sparql.tokens import tokenize
from kgdrive.workspace.derived import ID
from kgdrive.workspace.vocabulary import PREFIXES

log = logging.getLogger(__name__)

Value = str | int | float | Literal | NamedNode

BASE_IRI = ID  # With this base, <drive/Z305B2QN> names a drive.

_NEEDS = re.compile(r"^# Needs: (\w+)", re.MULTILINE)
_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "COPY", "MOVE", "ADD", "WITH")


class UpdateNotAllowedError(KgdriveError):
    """The text is a SPARQL update, such as INSERT or DELETE, where a query was expected."""


def named_queries() -> dict[str, Path]:
    """Returns the files of the shipped queries, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "queries").glob("*.rq"))}


def needed_values(text: str) -> list[str]:
    """Returns the variables that a query's `# Needs:` lines ask for, and that it uses."""
    used = {token.text[1:] for token in tokenize(text) if token.kind == "variable"}
    return [name for name in _NEEDS.findall(text) if name in used]


@dataclass(frozen=True)
class Query:
    """A query's text, with the values to bind to its variables."""

    text: str
    values: dict[Variable, Literal | NamedNode]

    def warnings(self) -> list[str]:
        """Returns the reasons why the answer may not be what the query's author expects."""
        return [*slips(self.text, [variable.value for variable in self.values]), *risky_arithmetic(self.text)]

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
    return prepare_text(text, values, place, with_base=True)


def prepare_text(text: str, values: Mapping[str, Value], place: str = "The query", with_base: bool = False) -> Query:
    """Checks a query's text, which is never taken for a file's name. Error messages call the query `place`.

    With `with_base`, a relative IRI is resolved against `BASE_IRI`, and only the returned text says so.
    """
    try:
        terms = {Variable(k): v if isinstance(v, Literal | NamedNode) else Literal(v) for k, v in values.items()}
    except ValueError as error:
        raise KgdriveError(f"A value needs the name of its variable, without the `?`: {error}.") from None
    if _trial_error(Query(text, {})):
        if _syntax_error(text):
            raise _explain_syntax_error(text, place)
        # Only a query with a relative IRI gets the base, so that all others run exactly as they are written.
        text = f"BASE <{BASE_IRI}> {text}"
        if complaint := _trial_error(Query(text, {})):
            raise KgdriveError(f"{place} cannot run: {complaint}.")
        if not with_base:
            raise KgdriveError(f"{place} has a relative IRI. Write it in full, or start with BASE <{BASE_IRI}>.")
    for variable, term in list(terms.items()):
        if _trial_error(Query(text, {variable: term})):  # Oxigraph binds only a variable that the query selects.
            text = _with_values_clauses(text, variable, terms.pop(variable), place)
    query = Query(text, terms)
    for warning in query.warnings():
        log.warning("%s", warning)
    return query


def _trial_error(query: Query) -> str | None:
    """Runs a query on an empty store, and returns Oxigraph's complaint if it has one."""
    try:
        _run_trial(query)
    except (SyntaxError, RuntimeError) as error:
        return str(error)
    return None


def _syntax_error(text: str) -> str | None:
    """Returns Oxigraph's message if a text does not parse, or if it uses SERVICE."""
    try:
        _run_trial(Query(text, {}), base_iri=BASE_IRI)
    except SyntaxError as error:
        return str(error)
    except RuntimeError:
        pass
    return None


def _run_trial(query: Query, **options: Any) -> None:
    """Runs a query on an empty store, without reaching the network.

    Oxigraph would follow SERVICE, and cannot be told not to. With that word misspelt, a query still parses unless it
    used the keyword. So this trial finds both SERVICE and syntax errors.
    """
    values = {Variable(_misspell_service(variable.value)): term for variable, term in query.values.items()}
    Query(_misspell_service(query.text), values).run(Store(), **options)


def _with_values_clauses(text: str, variable: Variable, term: Literal | NamedNode, place: str) -> str:
    """Binds a variable by a VALUES clause at the start of each group that uses it. Oxigraph escapes the term."""
    tokens, groups, starts = tokenize(text), [], set()
    for i, token in enumerate(tokens):
        if token.text == "{":
            has_patterns = tokens[i - 1].keyword != "CONSTRUCT" and tokens[i + 1].keyword != "SELECT"
            groups.append(token.end if has_patterns else None)
        elif token.text == "}":
            groups.pop()
        elif token.kind == "variable" and token.text[1:] == variable.value and groups and groups[-1]:
            starts.add(groups[-1])
    if not starts:
        raise KgdriveError(f"{place} has no {variable} in its patterns, so that cannot be given a value.")
    for start in sorted(starts, reverse=True):
        text = f"{text[:start]} VALUES {variable} {{ {term} }} {text[start:]}"
    if _trial_error(Query(text, {})):
        raise KgdriveError(f"{place} sets {variable} itself, so that cannot be given a value.")
    return text


def _misspell_service(text: str) -> str:
    """Changes "service" to "serwice", "serwice" to "serwwice", and so on.

    Names that differed must still differ afterwards, or an unknown prefix could pass for a declared one.
    """
    return re.sub(r"(?i)(?<=ser)(v|w+)(?=ice)", lambda found: {"v": "w", "V": "W"}.get(found[0], f"w{found[0]}"), text)


def _explain_syntax_error(text: str, place: str) -> KgdriveError:
    """Works out why a query did not parse, and returns the error to raise."""
    # GRAPH has the same grammar as SERVICE. If the query parses with that word, SERVICE was its only fault.
    if _syntax_error(re.sub(r"(?i)service(\s+silent)?", "GRAPH", text)) is None:
        return KgdriveError(f"{place} uses SERVICE, which would reach the network. Query that endpoint directly.")
    words = (token.keyword for token in tokenize(text) if token.kind == "word")
    if next((word for word in words if word not in ("PREFIX", "BASE")), "") in _UPDATES:
        advice = "Change the graph with `kgdrive build-kg`."
        return UpdateNotAllowedError(f"{place} is an update, and SPARQL only reads here. {advice}")
    return explain_mistake(text, place, _syntax_error)
