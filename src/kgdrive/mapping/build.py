"""Builds and checks the parts of a mapping's rules that YARRRML and RML have in common.

Both parsers go through these functions, so the same mapping gives the same rules, and the same errors, in either.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pyoxigraph import NamedNode

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.functions.calls import giving_iris, make_call
from kgdrive.mapping.functions.table import RANDOM
from kgdrive.mapping.literals import LANG_STRING, XSD_NAMES, language_tag
from kgdrive.mapping.names import is_absolute
from kgdrive.mapping.rules import ANY_ROW, XSD, Join, MappingRules, Statement, TriplesMap
from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Template, Term, constant_of, references_in


def make_template(parts: Iterable[str | Reference]) -> Template:
    """Builds a template in which no two fixed texts are adjacent, and none is empty."""
    merged: list[str | Reference] = []
    for part in filter(None, parts):
        if isinstance(part, str) and merged and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return Template(tuple(merged))


def iri_term(value: Expression, place: str, base: str | None, *, encoded: bool = True) -> Term:
    """Builds a term that gives IRIs. Unless `encoded` is false, the values in a template are percent-encoded."""
    value = giving_iris(value) if encoded else value
    if isinstance(value, Template) and (encoded or value.constant is not None):
        # Values are percent-encoded, so the fixed text decides whether the IRIs are valid, and mostly whether they
        # are full. Only a value inside the scheme, as in `$(scheme)://host`, leaves that to each row.
        with_digits, with_letters = ("".join(p if isinstance(p, str) else each for p in value.parts) for each in "0a")
        if not is_absolute(with_letters):
            if base is None:
                raise KgdriveError(f"{place}: {shown(value)!r} is not a full IRI. Complete it, or give a base IRI.")
            value, with_digits = (
                replace(make_template((base, *value.parts)), encoding=value.encoding),
                base + with_digits,
            )
        if gives_valid_iris(value):
            try:
                NamedNode(with_digits)
            except ValueError as error:
                raise KgdriveError(f"{place}: {shown(value)!r} does not make a valid IRI: {error}.") from None
            return Term(value, "iri", place)
    return Term(value, "iri", place, base=base)


def gives_valid_iris(value: Expression) -> bool:
    """Tells whether the value of a term that `iri_term` built is a full and valid IRI on every row."""
    if not isinstance(value, Template) or (value.constant is None and value.encoding is None):
        return False
    return isinstance(start := value.parts[0], str) and is_absolute(start)


def shown(template: Template) -> str:
    return "".join(part if isinstance(part, str) else f"$({part.column})" for part in template.parts)


def new_blank_node(place: str) -> Term:
    """Builds a term that gives another blank node for each record."""
    return Term(make_call(RANDOM, (), place, Path()), "blank", place)


def with_datatype(term: Term, datatype: Term) -> Term:
    iri = constant_of(datatype.value)
    if iri == LANG_STRING:
        if term.language is None:
            raise KgdriveError(f"{datatype.place}: a literal of the datatype rdf:langString needs a language. Add it.")
        return term
    _check_plain_literal(term, datatype.place)
    if iri and iri.startswith(XSD) and (name := iri.removeprefix(XSD)) not in XSD_NAMES:
        raise KgdriveError(f"{datatype.place}: xsd:{name} is not a datatype. {suggest(name, XSD_NAMES)}")
    return replace(term, datatype=replace(datatype, targets=()), targets=term.targets + datatype.targets)


def with_language(term: Term, language: Term) -> Term:
    _check_plain_literal(term, language.place)
    if (tag := constant_of(language.value)) is not None:
        try:
            language_tag(tag)
        except ValueError as error:
            raise KgdriveError(f"{language.place}: {error}") from None
    conditions, targets = term.conditions + language.conditions, term.targets + language.targets
    return replace(term, language=language.value, conditions=conditions, targets=targets)


def _check_plain_literal(term: Term, place: str) -> None:
    if term.kind != "literal" or term.datatype or term.language:
        raise KgdriveError(f"{place}: only a literal takes a datatype or a language, and only one of the two.")


def join_keys(condition: Expression, place: str) -> Iterator[tuple[Expression, Expression]]:
    """Yields the pairs of (value on the subject's row, value on the object's row) that a join's condition compares."""
    if not isinstance(condition, FunctionCall) or condition.function not in ("equal", "boolean_and"):
        name = f"the function {condition.function!r}" if isinstance(condition, FunctionCall) else "this"
        raise KgdriveError(
            f"{place}: {name} is not supported as a join condition. Use `equal`, or `boolean_and` of it."
        )
    values = [value for _, value in condition.arguments]
    if condition.function == "boolean_and":
        yield from (pair for value in values for pair in join_keys(value, place))
        return
    first, second = ({use.side for use in references_in(value) if use.side} for value in values)
    if first & second or len(first) > 1 or len(second) > 1:
        raise KgdriveError(f"{condition.place}: a join compares one value from `s` with one from `o`.")
    # Unless the sides are named, the first value comes from the subject's row and the second from the object's.
    yield (values[1], values[0]) if "o" in first or "s" in second else (values[0], values[1])


def checked_rules(maps: dict[str, TriplesMap], prefixes: dict[str, str]) -> MappingRules:
    """Checks what only the whole mapping shows, and returns its rules."""
    for rule in maps.values():
        for subject in rule.subjects:
            if subject.kind == "literal":
                raise KgdriveError(f"{subject.place}: a subject cannot be a literal. Make it an IRI or a blank node.")
        for statement in rule.statements:
            if statement.predicate.kind != "iri":
                raise KgdriveError(f"{statement.predicate.place}: a predicate must be an IRI.")
            for graph in statement.graphs:
                if graph.kind == "literal":
                    raise KgdriveError(f"{graph.place}: a graph cannot be a literal. Make it an IRI.")
        for part in (*rule.subjects, *rule.conditions, *(part for each in rule.statements for part in each.own_parts)):
            for use in references_in(part):
                if use.side == "o":
                    raise KgdriveError(f"{use.place}: only a join condition can take a value from `o`.")
    linked = {
        name: replace(rule, statements=tuple(_linked(statement, rule, maps) for statement in rule.statements))
        for name, rule in maps.items()
    }
    return MappingRules(linked, prefixes)


def _linked(statement: Statement, child: TriplesMap, maps: dict[str, TriplesMap]) -> Statement:
    """Checks that a join's parent exists, and gives keys to a join that crosses sources without a condition."""
    if not isinstance(join := statement.object, Join):
        return statement
    if join.parent not in maps:
        raise KgdriveError(f"{join.place}: there is no mapping {join.parent!r}. {suggest(join.parent, maps)}")
    if not join.keys and maps[join.parent].sources != child.sources:
        return replace(statement, object=replace(join, keys=ANY_ROW))
    return statement
