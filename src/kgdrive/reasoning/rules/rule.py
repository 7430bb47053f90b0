"""A rule's text, checked: what it reads, what it concludes, and what its header says."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pyparsing import ParseException
from rdflib import BNode

from kgdrive._common.errors import KgdriveError
from kgdrive.reasoning.rules import syntax
from kgdrive.reasoning.rules.patterns import Group, Node, Pattern, Var, all_patterns
from kgdrive.sparql.prepare import prepare_text
from kgdrive.workspace.vocabulary import KG

_TO_UNDATED = {KG + name for name in ("drive", "model", "datacenter", "pod", "vault", "cluster", "host")}
_UNREPEATABLE = "which differs from run to run, so the rule would never settle"
_NEW_NODE = "Name the node instead, as in BIND (IRI(CONCAT(STR(?reading), '/alert')) AS ?alert)"
_ONE_GRAPH = "but a rule sees one graph, with the other rules' conclusions in it. Leave that out"
_REFUSED = {
    "Builtin_RAND": f"RAND(), {_UNREPEATABLE}. Leave it out",
    "Builtin_NOW": f"NOW(), {_UNREPEATABLE}. Use the reading's kg:date",
    "Builtin_UUID": f"UUID(), {_UNREPEATABLE}. {_NEW_NODE}",
    "Builtin_STRUUID": f"STRUUID(), {_UNREPEATABLE}. {_NEW_NODE}",
    "Builtin_BNODE": f"BNODE(), {_UNREPEATABLE}. {_NEW_NODE}",
    "GraphGraphPattern": f"GRAPH, {_ONE_GRAPH}",
    "DatasetClause": f"FROM, {_ONE_GRAPH}",
}


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    text: str
    description: str
    feeds: bool | None  # as the header says
    days_before: int | None  # likewise
    where: Group
    concludes: list[Pattern]
    computes: bool  # whether it can make terms that the graph lacks
    is_plain: bool  # no solution depends on how many others there are

    @cached_property
    def reads(self) -> list[Pattern]:
        return list(dict.fromkeys(all_patterns(self.where)))

    @cached_property
    def about(self) -> Node:
        """The variable that is the subject of all its conclusions, if there is one."""
        return _one_variable(self.concludes) if self.is_plain else None

    @cached_property
    def window(self) -> int | None:
        """How many earlier days it sees. None is all of them, which a rule about one reading has no use for."""
        if self.days_before is not None or not self.is_plain:
            return self.days_before
        undated = {pattern.object for pattern in self.reads if pattern.predicates and pattern.predicates <= _TO_UNDATED}
        is_alone = self.about and {pattern.subject for pattern in self.reads} <= {self.about, *undated} - {None}
        return 0 if is_alone or _one_variable(self.reads) else None


def _one_variable(found: list[Pattern]) -> Var | None:
    first, *others = {pattern.subject for pattern in found} or {None}
    return first if isinstance(first, Var) and not others else None


def shipped_rules() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "shipped").glob("*.rq"))}


@cache
def parse_rule(name: str, text: str, place: str) -> Rule:
    query = _syntax_tree(text, place)
    kinds = {part.name for part in syntax.descendants(query)}
    for kind in sorted(kinds & _REFUSED.keys()):
        raise KgdriveError(f"{place} uses {_REFUSED[kind]}.")
    is_short_form = query.where is not None and query.where.name == "FakeGroupGraphPatten"
    template = syntax.triples(query.where.part[0].triples if is_short_form else query.template)
    if not template:
        raise KgdriveError(f"{place} concludes nothing. Put triples between the braces after CONSTRUCT.")
    if any(isinstance(term, BNode) for triple in template for term in triple):
        raise KgdriveError(f"{place} concludes a blank node, {_UNREPEATABLE}. {_NEW_NODE}.")
    comments = re.findall(r"(?m)^[ \t]*#+[ \t]*(.*?)\s*$", text)
    feeds = _setting(comments, "Feeds models", "yes|no", "yes or no", place)
    days = _setting(comments, "Days before", r"\d{1,5}", "a number of days", place)
    opening = re.match(r"(?i)\s*#+[ \t]*(?!\s|feeds models|days before)(.+)", text)
    return Rule(
        name=name,
        text=text,
        description=opening[1].strip() if opening else name,
        feeds=None if feeds is None else feeds == "yes",
        days_before=None if days is None else int(days),
        where=syntax.reads(query),
        concludes=[syntax.plain_pattern(*triple) for triple in template],
        computes=any(part.name in ("Bind", "GroupAs") or part.evar for part in syntax.descendants(query)),
        is_plain=not any(
            part.groupby or part.having or part.limitoffset or part.evar for part in syntax.descendants(query)
        ),
    )


def _syntax_tree(text: str, place: str) -> Any:
    if not text.strip():
        raise KgdriveError(f"{place} is empty. Write a CONSTRUCT query in it.")
    try:
        prepare_text(text, {}, place)
        query = syntax.syntax_tree(text)
    except KgdriveError as error:
        if " is an update" in str(error):
            raise KgdriveError(f"{place} is an update. Write CONSTRUCT in place of INSERT.") from None
        raise
    except ParseException as error:
        raise KgdriveError(
            f"{place} goes beyond SPARQL 1.1 at or after line {error.lineno}. Write it without extensions, "
            "such as LATERAL and ADJUST."
        ) from None
    if query.name != "ConstructQuery":
        raise KgdriveError(f"{place} is not a rule. Write it as CONSTRUCT {{ conclusion }} WHERE {{ condition }}.")
    return query


def _setting(comments: list[str], name: str, form: str, wanted: str, place: str) -> str | None:
    values = {found[1].lower() for line in comments if (found := re.match(rf"(?i){name}\s*:\s*(.*)", line))}
    if len(values) > 1 or not all(re.fullmatch(form, value) for value in values):
        raise KgdriveError(f"{place}: `# {name}:` takes {wanted}, once.")
    return values.pop() if values else None
