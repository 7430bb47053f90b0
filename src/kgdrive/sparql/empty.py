"""Finds out why a query matched nothing, where a fact about the graph shows it.

Only the patterns that every result has to match are looked at, since a term under OPTIONAL, UNION or MINUS may be
absent without harm. Where no cause is known, none is given.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from difflib import get_close_matches
from itertools import chain, islice
from urllib.parse import urljoin

from pyoxigraph import Literal, NamedNode

from kgdrive.mapping.literals import STRING
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import Property
from kgdrive.sparql.lookup import GraphLookup
from kgdrive.sparql.ontology import ONTOLOGY_GRAPH, ontology_table
from kgdrive.sparql.prepare import BASE_IRI, Query
from kgdrive.sparql.slips import as_date
from kgdrive.sparql.terms import short_name
from kgdrive.sparql.tokens import Token, required_tokens, tokenize
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.vocabulary import KG, PREFIXES

_OF_STORED_RISKS = {KG + name for name in ("risk", "forDay", "Prediction", "PredictionRun", "Predictor")} | {
    PREFIXES["prov"] + name for name in ("wasAssociatedWith", "wasGeneratedBy", "wasDerivedFrom")
}
_OF_RULES = {KG + name for name in ("sign", "Rule")}
_COMPARISONS = ("=", "<", ">", "<=", ">=")
_AFTER_PATTERNS = ("FILTER", "BIND", "OPTIONAL", "MINUS", "VALUES", "GRAPH", "LATERAL")
_ON_TEXT = ("REGEX", "CONTAINS", "STRSTARTS", "STRENDS", "LCASE", "UCASE", "SUBSTR", "STRLEN")
_DATE = NamedNode(PREFIXES["xsd"] + "date")
_IN_ONTOLOGY = f"is only in the ontology. Put its pattern in `GRAPH {short_name(ONTOLOGY_GRAPH)} {{ }}`."
_MOST_CAUSES = 3


def why_empty(query: Query, workspace: Workspace) -> list[str]:
    """Returns the known reasons why a query's patterns match nothing in the default graph, as sentences."""
    search = _CauseSearch(query, workspace)
    return list(dict.fromkeys(search.causes()))[:_MOST_CAUSES] or list(islice(search.mismatches(), 1))


class _CauseSearch:
    """Compares the terms and values that a query asks for with those that the graph has."""

    def __init__(self, query: Query, workspace: Workspace) -> None:
        self.query, self.manifest = query, workspace.manifest()
        self.graph = GraphLookup(workspace, self.manifest)
        tokens = tokenize(query.text)
        declarations = (tokens[i + 1 : i + 3] for i, token in enumerate(tokens) if token.keyword == "PREFIX")
        self.prefixes = PREFIXES | {name.text[:-1]: iri.text[1:-1] for name, iri in declarations}
        self.base = next((tokens[i + 1].text[1:-1] for i, t in enumerate(tokens) if t.keyword == "BASE"), BASE_IRI)
        self.patterns, self.filters = required_tokens(tokens)
        calls = zip(tokens, tokens[2:], strict=False)
        self.used_as_text = {argument.text: call.keyword for call, argument in calls if call.keyword in _ON_TEXT}

    def causes(self) -> Iterator[str]:
        for i in range(1, len(self.patterns) - 1):
            before, token, after = self.patterns[i - 1 : i + 2]
            # A datatype, a function, and an optional step of a path need not occur.
            if not (iri := self._iri(token)) or before.text in ("^^", "|", "!") or after.text in ("|", "*", "?", "("):
                continue
            if after.text in (".", ";", ",", "{", "}", "]") or after.keyword in _AFTER_PATTERNS:
                continue  # An object is looked at together with its predicate.
            if before.text in ("{", ".", "}", "("):
                if self._iri(after) and self.patterns[i + 2].text not in ("*", "?", "|"):
                    yield from self._why_no_node(iri, None)
            elif not self.graph.has_predicate(iri):
                yield self._why_no_predicate(iri)
            elif before.text != "^" and (node := self._iri(after)):
                yield from self._why_no_node(node, iri)
            elif before.text != "^":
                for operator, value in self._values_asked(i + 1):
                    yield from self._why_no_value(iri, operator, value)

    def mismatches(self) -> Iterator[str]:
        """Yields the ways in which a variable is used for two things that no value can be at once."""
        first_predicates: dict[str, str] = {}
        subject = ""
        for before, token, after in zip(self.patterns, self.patterns[1:], self.patterns[2:], strict=False):
            if token.text == "}" or token.keyword == "SELECT":
                first_predicates = {}  # A subquery has variables of its own.
            if before.text in ("{", ".", "}", "(", "[", "]"):
                subject = token.text if token.kind == "variable" and before.text != "[" else ""
            if not (iri := self._iri(token)) or not (kinds := self.graph.properties(iri)):
                continue
            if before.text in (subject, ";") and subject and iri != RDF_TYPE and after.text not in ("|", "*", "?"):
                first = first_predicates.setdefault(subject, iri)
                if first != iri and not self.graph.share_a_subject(first, iri):
                    yield self._why_apart(subject, first, iri)
            is_text = any(kind.datatype == STRING or kind.language for kind in kinds)
            for variable in (before.text, *([] if is_text or before.text == "|" else [after.text])):
                if variable.startswith("?") and (function := self.used_as_text.get(variable)):
                    yield f"{function} needs text, and `{variable}` is not text. Write `STR({variable})`."

    def _why_apart(self, subject: str, *predicates: str) -> str:
        sentence = f"Nothing has both `{'` and `'.join(map(short_name, predicates))}`, which `{subject}` needs."
        for of_drive, of_reading in (predicates, predicates[::-1]):
            if self.graph.share_a_subject(of_drive, KG + "serialNumber") and self.graph.share_a_subject(
                of_reading, KG + "status"
            ):
                link = "Link the two with `?reading kg:drive ?drive`."
                return f"{sentence} `{short_name(of_reading)}` belongs to a reading, and not to a drive. {link}"
        return sentence

    def _iri(self, token: Token) -> str | None:
        prefix, _, local = token.text.partition(":")
        if token.kind == "name" and prefix in self.prefixes:
            return self.prefixes[prefix] + local.replace("\\", "")
        if token.kind == "iri":
            return token.text[1:-1] if ":" in token.text else urljoin(self.base, token.text[1:-1])
        return RDF_TYPE if token.text == "a" else None

    def _missing_step(self, iri: str) -> str | None:
        """Returns the command that adds a term to the graph, if that has not been run."""
        if iri in _OF_STORED_RISKS and not self.manifest.derived.risks:
            return "No risks are stored. Run `kgdrive predict --store` first."
        if iri in _OF_RULES and not self.manifest.derived.rules:
            return "No rules have been run. Run `kgdrive infer` first."
        return None

    def _why_no_predicate(self, iri: str) -> str:
        name, ontology = short_name(iri), ontology_table()
        described = [term for term in ontology.subjects.to_pylist() if term.removeprefix(KG)[0].islower()]
        if step := self._missing_step(iri):
            return step
        if self.graph.properties(iri):
            return f"`{name}` is only in a named graph. Put its pattern in `GRAPH ?g {{ }}`."
        if any(kind.predicate == iri for kind, _ in ontology.objects):
            return f"`{name}` {_IN_ONTOLOGY}"
        if iri in described:
            return f"No triple of this workspace has the predicate `{name}`."
        return f"`{name}` is not a predicate of the graph.{_nearest_iri(iri, chain(self.graph.predicates, described))}"

    def _why_no_node(self, iri: str, predicate: str | None) -> Iterator[str]:
        """Yields a sentence if a node is never the object of a predicate or, with no predicate, never a subject."""
        kind, name = Property(predicate) if predicate else None, short_name(iri)
        if self.graph.has(kind, iri):
            return
        is_described = iri in ontology_table().subjects.to_pylist()
        if step := self._missing_step(iri):
            yield step
        elif is_described and not predicate:
            yield f"What is known about `{name}` {_IN_ONTOLOGY}"
        else:
            place = f"object of `{short_name(predicate)}`" if predicate else "subject of a triple"
            yield f"`{name}` is never the {place}." + ("" if is_described else _nearest_iri(iri, self.graph.some(kind)))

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

    def _why_no_value(self, predicate: str, operator: str, value: Literal) -> Iterator[str]:
        name, text, kind = short_name(predicate), value.value, Property(predicate, STRING)
        types = sorted({short_name(each.datatype) for each in self.graph.properties(predicate) if each.datatype})
        if value.datatype.value != STRING:
            first, last = min(self.manifest.days, default=date.min), max(self.manifest.days, default=date.max)
            is_outside = (text < str(first) and ">" not in operator) or (text > str(last) and "<" not in operator)
            if predicate == KG + "date" and value.datatype == _DATE and is_outside and text == as_date(text):
                yield f"The readings run from {first} to {last}, and the query asks for a date {operator} {text}."
        elif not types:
            yield f"`{name}` leads to a node, not to text. Name the node, or add a step such as `/rdfs:label`."
        elif "xsd:string" not in types:
            spelling = text if types[0] in ("xsd:integer", "xsd:double") else f"{value}^^{types[0]}"
            advice = f" Write `{spelling}`." if re.fullmatch(r"[\d.-]+", text) else ""
            yield f"The values of `{name}` are {' or '.join(types)}, and {text!r} is text.{advice}"
        elif operator == "=" and not self.graph.has(kind, text):
            lacking = "No drive has the serial" if predicate == KG + "serialNumber" else f"No `{name}` is"
            nearest = _nearest(text, self.graph.some(kind))
            yield f"{lacking} {text!r}." + "".join(f" Did you mean {near!r}?" for near in nearest)


def _literal(tokens: list[Token]) -> Literal | None:
    """Returns the plain string or the date that some tokens start with. One with escapes is passed over."""
    first, *rest = [token.text for token in tokens] or [""]
    if not (found := re.fullmatch(r"""(["'])([^\\"']*)\1""", first)) or (rest and rest[0].startswith("@")):
        return None
    if rest[:1] != ["^^"]:
        return Literal(found[2])
    return Literal(found[2], datatype=_DATE) if rest[1:2] == ["xsd:date"] else None


def _nearest(text: str, choices: Iterable[str]) -> list[str]:
    """Returns the choice that is most like a text, whatever the case, or nothing if none is much like it."""
    by_folded = {choice.lower(): choice for choice in choices}
    return [by_folded[near] for near in get_close_matches(text.lower(), by_folded, n=1, cutoff=0.7)]


def _nearest_iri(iri: str, known: Iterable[str]) -> str:
    """Returns a sentence that suggests a known IRI whose last part is like this one's, or else an empty string."""
    by_last_part = {re.split("[/#]", other)[-1]: other for other in known}
    nearest = _nearest(re.split("[/#]", iri)[-1], by_last_part)
    return "".join(f" Did you mean `{short_name(by_last_part[part])}`?" for part in nearest)
