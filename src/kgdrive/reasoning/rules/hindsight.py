"""Runs the rules that see all days at once, and describes the rules. No model reads this part."""

from pyoxigraph import Literal, NamedNode, Triple

from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.reasoning import triples as t
from kgdrive.reasoning.rules.program import Program, Sight, stated_predicates
from kgdrive.reasoning.rules.run import RuleRunner, View
from kgdrive.workspace.derived import Part, in_graphs, rule_iri
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import DayEntry, FactsEntry, Manifest
from kgdrive.workspace.parts import digest, read_table, write_part
from kgdrive.workspace.vocabulary import KG, PREFIXES


def update_hindsight(workspace: Workspace, manifest: Manifest, program: Program) -> None:
    derived, about = manifest.derived, t.merged([t.ontology(), _descriptions(manifest)])
    rules = [rule for rule in program.rules if program.sight[rule] == Sight.ALL]
    parts: list[Part | DayEntry | FactsEntry | None] = [manifest.facts, derived.lasting]
    if rules:
        parts += [
            *manifest.days.values(),
            *derived.days.values(),
            *derived.risks.values(),
            *derived.predictors.values(),
        ]
    inputs = digest(derived.rules, t.n_triples(about), [part.triples_file for part in parts if part])
    if inputs == derived.hindsight_digest:
        return
    wanted = stated_predicates(pattern for rule in rules for pattern in (*rule.reads, *rule.concludes))
    stated = [
        # Only facts and lasting conclusions can repeat what the ontology says.
        t.from_table(in_graphs(read_table(workspace, part), [""]), None if place < 2 else wanted)
        for place, part in enumerate(parts)
    ]
    run = RuleRunner(program, workspace.scratch, lambda rule: View([*stated, about], []), keep=lambda triples: triples)
    found = run.fixed_point(rules)
    named = [table for rule, triples in found.items() for table in t.to_tables(triples, rule_iri(rule.name))]
    plain = t.merged([t.minus(about, stated[:2]), t.minus(t.merged(found.values()), stated)])
    derived.hindsight, derived.hindsight_digest = write_part(workspace, "hindsight", named + t.to_tables(plain)), inputs


def _descriptions(manifest: Manifest) -> t.Triples:
    def describe(iri: str, facts: dict[str, NamedNode | Literal]) -> list[Triple]:
        return [Triple(NamedNode(iri), NamedNode(predicate), value) for predicate, value in facts.items()]

    return t.from_terms(
        triple
        for rule in manifest.derived.rules
        for triple in describe(
            rule.iri,
            {
                RDF_TYPE: NamedNode(KG + "Rule"),
                PREFIXES["rdfs"] + "label": Literal(rule.name),
                PREFIXES["rdfs"] + "comment": Literal(rule.description),
                KG + "feedsModels": Literal(rule.feeds),
            },
        )
    )
