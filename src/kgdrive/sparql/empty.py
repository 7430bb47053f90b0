"""Finds out why a query matched nothing, where a fact about the graph shows it.

Only the patterns that every result has to match are looked at, since a term under OPTIONAL, UNION or MINUS may be
absent without harm. Where no cause is known, none is given.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from urllib.parse import urljoin

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal, NamedNode

from kgdrive._common.columns import flat
from kgdrive._common.parallel import in_threads
from kgdrive.mapping.literals import STRING
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property, TripleTable, compact
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH, ontology_table
from kgdrive.sparql.prepare import BASE_IRI, Query
from kgdrive.sparql.terms import short_name, terms
from kgdrive.sparql.tokens import Token, required_tokens, tokenize
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.vocabulary import KG, PREFIXES

_OF_STORED_RISKS = {KG + name for name in ("risk", "forDay", "Prediction", "PredictionRun", "Predictor")}
_OF_RULES = {KG + name for name in ("sign", "Rule")}
_COMPARISONS = ("=", "<", ">", "<=", ">=")
_DATE = NamedNode(PREFIXES["xsd"] + "date")
_MOST_CAUSES = 3


def why_empty(query: Query, workspace: Workspace) -> list[str]:
    """Returns the known reasons why a query's patterns match nothing in the default graph, as sentences."""
    search = _CauseSearch(query, workspace)
    return list(dict.fromkeys(chain(search.absent_terms(), search.absent_values())))[:_MOST_CAUSES]


class _CauseSearch:
    """Compares the terms and values that a query asks for with those that the graph has."""

    def __init__(self, query: Query, workspace: Workspace) -> None:
        self.query, self.workspace, self.manifest = query, workspace, workspace.manifest()
        tokens = tokenize(query.text)
        declarations = (tokens[i + 1 : i + 3] for i, token in enumerate(tokens) if token.keyword == "PREFIX")
        self.prefixes = PREFIXES | {name.text[:-1]: iri.text[1:-1] for name, iri in declarations}
        self.base = next((tokens[i + 1].text[1:-1] for i, t in enumerate(tokens) if t.keyword == "BASE"), BASE_IRI)
        self.patterns, self.filters = required_tokens(tokens)
        self.in_use = {term.iri: term for term in terms(workspace=workspace.root)} if self.patterns else {}

    def absent_terms(self) -> Iterator[str]:
        """Yields a sentence for each IRI that the query needs and the default graph lacks."""
        texts = ["", *(token.text for token in self.patterns), ""]
        for before, token, after in zip(texts, self.patterns, texts[2:], strict=False):
            iri = self._iri(token)
            # A datatype, a function, and an optional step of a path need not occur.
            is_needed = before not in ("^^", "|", "!") and after not in ("|", "*", "?", "(")
            if iri and is_needed and iri not in self.in_use and (cause := self._why_absent(iri)):
                yield cause

    def absent_values(self) -> Iterator[str]:
        """Yields a sentence for each text or date that the query asks of a predicate which never has it."""
        for i, token in enumerate(self.patterns[:-1]):
            term = self.in_use.get(self._iri(token) or "")
            if term and term.kind == "predicate" and (i == 0 or self.patterns[i - 1].text not in ("|", "!", "^")):
                for operator, value in self._values_asked(i + 1):
                    yield from self._why_no_match(term.iri, operator, value)

    def _iri(self, token: Token) -> str | None:
        prefix, _, local = token.text.partition(":")
        if token.kind == "name" and prefix in self.prefixes:
            return self.prefixes[prefix] + local.replace("\\", "")
        if token.kind == "iri":
            return token.text[1:-1] if ":" in token.text else urljoin(self.base, token.text[1:-1])
        return RDF_TYPE if token.text == "a" else None

    def _why_absent(self, iri: str) -> str | None:
        """Returns why the default graph lacks an IRI that is no class or predicate of it, or None if it is a node."""
        name, ontology = short_name(iri), ontology_table()
        if iri in _OF_STORED_RISKS:
            return "No risks are stored. Run `kgdrive predict --store` first."
        if iri in _OF_RULES and not self.manifest.derived.rules:
            return "No rules have been run. Run `kgdrive infer` first."
        is_in_named_graph = False
        for table in self._tables():
            if len(rows := _rows_with(table, iri)):
                if rows.graphs is None or "" in rows.graphs.to_pylist():
                    return None
                is_in_named_graph = True
        if is_in_named_graph:
            return f"`{name}` is only in a named graph. Put its pattern in `GRAPH ?g {{ }}`."
        described = ontology.subjects.to_pylist()
        if iri in described:
            return f"No triple of this workspace has `{name}`."
        if len(_rows_with(ontology, iri)):
            return f"`{name}` is only in the ontology. Put its pattern in `GRAPH {short_name(ONTOLOGY_GRAPH)} {{ }}`."
        known = [*self.in_use, *described, *self._facts.subjects.unique().to_pylist()]
        return f"`{name}` is not in the graph.{_nearest_iri(iri, known)}"

    def _values_asked(self, position: int) -> Iterator[tuple[str, Literal]]:
        """Yields the comparisons that the object at a position of the patterns has to pass."""
        token = self.patterns[position]
        if literal := _literal(self.patterns[position : position + 3]):
            yield "=", literal
        if token.kind == "variable":
            given = (value for variable, value in self.query.values.items() if variable.value == token.text[1:])
            yield from (("=", value) for value in given if isinstance(value, Literal))
            for variable, operator, *rest in self.filters:
                if variable.text == token.text and operator.text in _COMPARISONS and (literal := _literal(rest)):
                    yield operator.text, literal

    def _why_no_match(self, predicate: str, operator: str, value: Literal) -> Iterator[str]:
        term, text = self.in_use[predicate], value.value
        if value.datatype.value != STRING:
            first, last = min(self.manifest.days, default=date.min), max(self.manifest.days, default=date.max)
            is_outside = (text < str(first) and ">" not in operator) or (text > str(last) and "<" not in operator)
            if predicate == KG + "date" and is_outside:
                yield f"The readings run from {first} to {last}, and the query asks for {operator} {text}."
        elif term.values == ("node",):
            yield f"`{term.name}` leads to a node, not to text. Name the node, or add a step such as `/rdfs:label`."
        elif "xsd:string" not in term.values:
            spelling = text if term.values[0] in ("xsd:integer", "xsd:double") else f"{value}^^{term.values[0]}"
            advice = f" Write `{spelling}`." if re.fullmatch(r"[\d.-]+", text) else ""
            yield f"The values of `{term.name}` are {' or '.join(term.values)}, and {text!r} is text.{advice}"
        elif operator == "=":
            texts = self._texts_of(predicate)
            if text not in texts:
                lacking = "No drive has the serial" if predicate == KG + "serialNumber" else f"No `{term.name}` is"
                yield f"{lacking} {text!r}." + "".join(f" Did you mean {near!r}?" for near in _nearest(text, texts))

    def _texts_of(self, predicate: str) -> set[str]:
        """Returns all the strings that a predicate has as objects. The days are read only if they have some."""
        kind = Property(predicate, STRING)
        in_facts = sum(len(cells) - cells.null_count for each, cells in self._facts.objects if each == kind)
        tables = [self._facts] if in_facts == self.in_use[predicate].count else self._tables()
        columns = (cells for table in tables for each, cells in table.objects if each == kind)
        return {text for cells in columns for text in flat(cells).drop_null().unique().to_pylist()}

    def _tables(self) -> Iterator[TripleTable]:
        return in_threads(self.workspace.table, self.manifest.triple_files().values())

    @cached_property
    def _facts(self) -> TripleTable:
        facts = self.manifest.facts
        return self.workspace.table(facts.triples_file) if facts else compact([])


def _literal(tokens: list[Token]) -> Literal | None:
    """Returns the plain string or the date that some tokens start with. One with escapes is passed over."""
    first, *rest = [token.text for token in tokens] or [""]
    if not (found := re.fullmatch(r"""(["'])([^\\"']*)\1""", first)) or (rest and rest[0].startswith("@")):
        return None
    if rest[:1] != ["^^"]:
        return Literal(found[2])
    return Literal(found[2], datatype=_DATE) if rest[1:2] == ["xsd:date"] else None


def _rows_with(table: TripleTable, iri: str) -> TripleTable:
    """Returns the rows in which an IRI is the subject, a predicate or an object."""
    has_iri = pc.equal(table.subjects, iri)
    for kind, cells in table.objects:
        if kind.predicate == iri:
            has_iri = pc.or_(has_iri, cells.is_valid())
        elif not kind.datatype:
            has_iri = pc.or_(has_iri, pc.is_in(cells, pa.array([iri])))
    return table.filter(has_iri)


def _nearest(text: str, choices: Iterable[str]) -> list[str]:
    """Returns the choice that is most like a text, whatever the case, or nothing if none is much like it."""
    by_folded = {choice.lower(): choice for choice in choices}
    return [by_folded[near] for near in get_close_matches(text.lower(), by_folded, n=1, cutoff=0.7)]


def _nearest_iri(iri: str, known: list[str]) -> str:
    """Returns a sentence that suggests a known IRI whose last part is like this one's, or else an empty string."""
    by_last_part = {re.split("[/#]", other)[-1]: other for other in reversed(known)}
    nearest = _nearest(re.split("[/#]", iri)[-1], reversed(by_last_part))
    return "".join(f" Did you mean `{short_name(by_last_part[part])}`?" for part in nearest)
