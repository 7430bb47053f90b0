"""Runs the rules that see all days at once, and stores their conclusions as the workspace's "hindsight" table.

That table also holds the ontology and a description of each rule. No model reads it, since it depends on later days.
"""

from pyoxigraph import Literal, NamedNode, Triple

from kgdrive.mapping.rules import RDF_TYPE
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
    inputs = digest(derived.rules, schema.to_ntriples(), [part.triples_file for part in (*undated, *others) if part])
    if inputs == derived.hindsight_digest:
        return
    # The undated parts are read in full, because they can repeat what the ontology says, which must be stored once.
    facts = [in_graphs(read_table(workspace, part), [""]) for part in undated]
    tables, predicates = [*map(MemoryTable, facts), *as_tables(schema)], stated_predicates(rules)
    for part in others:
        table = with_predicates(in_graphs(read_table(workspace, part), [""]), predicates)
        tables.append(MemoryTable(table, is_day=isinstance(part, DayEntry)))
    found = RuleRunner(program, workspace.scratch, lambda rule: View(tables, [])).fixed_point(rules)
    named_graphs = [table for rule, triples in found.items() for table in triples.to_tables(rule.iri)]
    concluded = Triples.merged(found.values())
    stated = (Triples.from_table(table.triples, {kind.predicate for kind in concluded}) for table in tables)
    default_graph = Triples.merged([schema.minus(*map(Triples.from_table, facts)), concluded.minus(*stated)])
    derived.hindsight = write_part(workspace, "hindsight", named_graphs + default_graph.to_tables())
    derived.hindsight_digest = inputs


def _describe(rule: StoredRule) -> list[Triple]:
    """Returns the triples that let a query find a rule's name and description from its named graph."""
    node = NamedNode(rule.iri)
    return [
        Triple(node, NamedNode(RDF_TYPE), NamedNode(KG + "Rule")),
        Triple(node, NamedNode(PREFIXES["rdfs"] + "label"), Literal(rule.name)),
        Triple(node, NamedNode(PREFIXES["rdfs"] + "comment"), Literal(rule.description)),
        Triple(node, NamedNode(KG + "feedsModels"), Literal(rule.feeds)),
    ]
