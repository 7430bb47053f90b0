"""Runs the rules that see all days at once, and stores their conclusions as the workspace's "hindsight" table.

That table also holds the ontology and a description of each rule. No model reads it, since it depends on later days.
"""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.reasoning.rules.program import Program, Sight, stated_predicates
from kgdrive.reasoning.rules.run import RuleRunner, View, as_tables
from kgdrive.reasoning.triples import Triples, ontology, with_predicates
from kgdrive.sparql.columns.tables import MemoryTable
from kgdrive.workspace.derived import Part, StoredRule, in_graphs
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, Manifest
from kgdrive.workspace.parts import digest, read_table, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES


def update_hindsight(workspace: Workspace, manifest: Manifest, program: Program) -> None:
    """Rewrites the hindsight table, unless nothing that it depends on has changed."""
    derived = manifest.derived
    descriptions = Triples.from_terms(triple for rule in derived.rules for triple in _describe(rule))
    schema = Triples.merged([ontology(), descriptions])
    rules = [rule for rule in program.rules if program.sight[rule] == Sight.ALL]
    undated = (manifest.facts, derived.lasting)
    others: list[Part | DayEntry] = []
    if rules:
        others += [*manifest.days.values(), *derived.days.values()]
        others += [*derived.risks.values(), *derived.predictors.values(), *derived.event_days.values()]
    files = [part.triples_file for part in undated if part]
    inputs = digest(derived.rules, schema.to_ntriples(), [*files, *(part.version for part in others)])
    if inputs == derived.hindsight_digest:
        return
    # The undated parts are read in full, because they can repeat what the ontology says, which must be stored once.
    facts = [in_graphs(read_table(workspace, part), [""]) for part in undated]
    tables, predicates = [*map(MemoryTable, facts), *as_tables(schema)], stated_predicates(rules)
    for table, is_day in _dated_tables(workspace, manifest) if rules else ():
        tables.append(MemoryTable(with_predicates(in_graphs(table, [""]), predicates), is_day))
    found = RuleRunner(program, workspace.scratch, lambda rule: View(tables, [])).fixed_point(rules)
    named_graphs = [table for rule, triples in found.items() for table in triples.to_tables(rule.iri)]
    concluded = Triples.merged(found.values())
    stated = (Triples.from_table(table.triples, {kind.predicate for kind in concluded}) for table in tables)
    default_graph = Triples.merged([schema.minus(*map(Triples.from_table, facts)), concluded.minus(*stated)])
    derived.hindsight = write_part(workspace, "hindsight", named_graphs + default_graph.to_tables())
    derived.hindsight_digest = inputs


def _dated_tables(workspace: Workspace, manifest: Manifest) -> Iterator[tuple[TripleTable, bool]]:
    """Yields all but the facts and the lasting conclusions, and says of each table whether it holds days' readings."""
    yield from ((table, True) for table in workspace.stated_tables(manifest.model_copy(update={"facts": None})))
    derived = manifest.derived.model_copy(update={"lasting": None, "hindsight": None})
    yield from ((table, False) for table in derived.graph_tables(workspace.read))


def _describe(rule: StoredRule) -> list[Triple]:
    """Returns the triples that let a query find a rule's name and description from its named graph."""
    node = NamedNode(rule.iri)
    return [
        Triple(node, NamedNode(RDF_TYPE), NamedNode(KG + "Rule")),
        Triple(node, NamedNode(PREFIXES["rdfs"] + "label"), Literal(rule.name)),
        Triple(node, NamedNode(PREFIXES["rdfs"] + "comment"), Literal(rule.description)),
        Triple(node, NamedNode(KG + "feedsModels"), Literal(rule.feeds)),
    ]
