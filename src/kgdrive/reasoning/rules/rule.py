"""Parses and checks one expert rule: a SPARQL CONSTRUCT query whose comments may hold settings.

The resulting `Rule` says what the query reads and concludes, which `program` needs in order to schedule it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pyparsing import ParseException
from rdflib import BNode

from kgdrive._common.errors import KgdriveError
from kgdrive.reasoning.rules.patterns import Pattern, Var, patterns_read, plain_pattern
from kgdrive.sparql.columns import syntax
from kgdrive.sparql.prepare import UpdateNotAllowedError, prepare_text
from kgdrive.workspace.derived import rule_iri
from kgdrive.workspace.vocabulary import KG

# The predicates that lead from a reading to a node that belongs to no one day.
_TO_UNDATED = {KG + name for name in ("drive", "model", "datacenter", "pod", "vault", "cluster", "host")}
_UNREPEATABLE = "which differs from run to run, so the rule would never settle"
_NEW_NODE = "Name the node instead, as in BIND (IRI(CONCAT(STR(?reading), '/alert')) AS ?alert)"
_ONE_GRAPH = "but a rule sees one graph, with the other rules' conclusions in it. Leave that out"
# What a rule may not use, by its name in rdflib's syntax tree, with the end of the error message.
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
    """A parsed rule.

    Attributes:
        name: The name of its file, without the suffix.
        text: The query, with its comments.
        description: Its opening comment, or else its name.
        feeds: The setting `# Feeds models:`, or None if it has none.
        days_before: The setting `# Days before:`, or None if it has none.
        reads: The distinct triple patterns of its WHERE clause.
        concludes: The patterns of its CONSTRUCT template.
        computes: Whether it can make terms that are not in the graph, as BIND can.
        is_plain: Whether it has no grouping, LIMIT, OFFSET or computed column, so that each solution stands alone.
    """

    name: str
    text: str
    description: str
    feeds: bool | None
    days_before: int | None
    reads: list[Pattern]
    concludes: list[Pattern]
    computes: bool
    is_plain: bool

    @property
    def iri(self) -> str:
        """The named graph that holds its conclusions."""
        return rule_iri(self.name)

    @cached_property
    def subject(self) -> Var | None:
        """The variable that is the subject of all its conclusions, if it is plain and has one."""
        return _common_subject(self.concludes) if self.is_plain else None

    @cached_property
    def window(self) -> int | None:
        """How many earlier days it sees, where None means all of them.

        Without a setting it is 0 for a rule that looks at one reading at a time, since earlier days could not change
        its conclusions.
        """
        if self.days_before is not None or not self.is_plain:
            return self.days_before
        undated = {pattern.object for pattern in self.reads if pattern.predicates and pattern.predicates <= _TO_UNDATED}
        subjects = {pattern.subject for pattern in self.reads}
        reads_one_reading = self.subject and subjects <= {self.subject, *undated} - {None}
        return 0 if reads_one_reading or _common_subject(self.reads) else None


def _common_subject(patterns: list[Pattern]) -> Var | None:
    """Returns the variable that is the subject of all the patterns, if there is one."""
    first, *others = {pattern.subject for pattern in patterns} or {None}
    return first if isinstance(first, Var) and not others else None


def shipped_rules() -> dict[str, Path]:
    """Returns the files of the shipped rules, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "shipped").glob("*.rq"))}


@cache
def parse_rule(name: str, text: str, place: str) -> Rule:
    """Parses a rule, and refuses it if it is not valid or might never settle. Error messages call it `place`."""
    query = _syntax_tree(text, place)
    parts = list(syntax.descendants(query))
    if refused := sorted({part.name for part in parts} & _REFUSED.keys()):
        raise KgdriveError(f"{place} uses {_REFUSED[refused[0]]}.")
    template = syntax.template(query)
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
        reads=list(dict.fromkeys(patterns_read(query))),
        concludes=[plain_pattern(*triple) for triple in template],
        computes=any(part.name in ("Bind", "GroupAs") or part.evar for part in parts),
        is_plain=not any(part.groupby or part.having or part.limitoffset or part.evar for part in parts),
    )


def _syntax_tree(text: str, place: str) -> Any:
    """Returns rdflib's syntax tree of a CONSTRUCT query. Oxigraph, which will run it, has to accept it too."""
    if not text.strip():
        raise KgdriveError(f"{place} is empty. Write a CONSTRUCT query in it.")
    try:
        prepare_text(text, {}, place)
        query = syntax.syntax_tree(text)
    except UpdateNotAllowedError:
        raise KgdriveError(f"{place} is an update. Write CONSTRUCT in place of INSERT.") from None
    except ParseException as error:
        raise KgdriveError(
            f"{place} goes beyond SPARQL 1.1 at or after line {error.lineno}. Write it without extensions, "
            "such as LATERAL and ADJUST."
        ) from None
    if query.name != "ConstructQuery":
        raise KgdriveError(f"{place} is not a rule. Write it as CONSTRUCT {{ conclusion }} WHERE {{ condition }}.")
    return query


def _setting(comments: list[str], name: str, form: str, wanted: str, place: str) -> str | None:
    """Returns the value of the comment `name: value`, if any. It must match `form`, which `wanted` puts in words."""
    values = {found[1].lower() for line in comments if (found := re.match(rf"(?i){name}\s*:\s*(.*)", line))}
    if len(values) > 1 or not all(re.fullmatch(form, value) for value in values):
        raise KgdriveError(f"{place}: `# {name}:` takes {wanted}, once.")
    return values.pop() if values else None
