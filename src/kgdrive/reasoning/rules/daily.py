"""Runs the rules one day at a time, each day with only what was known by then, and stores their conclusions.

Conclusions about a day's readings go to a table for that day. Conclusions about anything else, such as a drive, are
called lasting: they hold from the day on which they are first drawn, and share one table. The manifest keeps a digest
of all that each day could read, so a day is run again only when that has changed.
"""

import hashlib
import re
from bisect import bisect_left
from dataclasses import replace
from datetime import date
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.progress import progress_bar
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable, compact
from kgdrive.reasoning.rules.program import STATUS, Program, Sight, stated_predicates
from kgdrive.reasoning.rules.rule import Rule
from kgdrive.reasoning.rules.run import RuleRunner, View, as_tables
from kgdrive.reasoning.triples import Triples, entailed, ontology, with_predicates
from kgdrive.sparql.columns.tables import MemoryTable
from kgdrive.workspace.derived import in_graphs, known_by
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import digest, read_day, read_table, write_part
from kgdrive.workspace.vocabulary import KG

_DATE = r"(\d{4})(?:-|_2d_)(\d\d)(?:-|_2d_)(\d\d)"  # A date in an IRI, or escaped in a blank node's label.


class DailyRules:
    """One pass over a workspace's days. `update` writes the tables, and records them in `manifest.derived`."""

    def __init__(self, workspace: Workspace, manifest: Manifest, program: Program) -> None:
        self.workspace, self.manifest, self.derived, self.program = workspace, manifest, manifest.derived, program
        self.rules = program.up_to(Sight.PAST)
        self.predicates = stated_predicates(self.rules)
        facts = read_table(workspace, manifest.facts)
        self.drives = entailed([Triples.from_table(facts, [RDF_TYPE])], [RDF_TYPE], KG + "Drive").subjects()
        self.facts = with_predicates(facts, self.predicates)
        self.ontology = with_predicates(compact(ontology().to_tables()), self.predicates)
        self.lasting = {rule: Triples() for rule in self.rules}  # These grow as the pass moves on.
        self.days = sorted(manifest.days)
        self._cache: dict[tuple[date, str, Sight], MemoryTable] = {}  # by day, kind of table and sight

    def update(self) -> None:
        """Goes through the days in order, and runs the rules on each day whose inputs have changed."""
        derived = self.derived
        days = self.days if self.rules else []
        old_lasting, old_digests = read_table(self.workspace, derived.lasting), derived.digests
        derived.days = {day: derived.days[day] for day in days if day in derived.days}
        derived.digests = {}
        # This digest covers the rules, the ontology and the lasting conclusions so far.
        known = digest([(r.name, r.text, self.program.sight[r]) for r in self.rules], ontology().to_ntriples())
        fact_sums, all_facts = self._fact_checksums(), Triples.from_table(self.facts)
        windows = [rule.window for rule in self.rules]
        widest = None if None in windows else max((window or 0 for window in windows), default=0)
        lasting_tables, lasting_days = [], set(() if old_lasting.since is None else old_lasting.since.to_pylist())
        with progress_bar("Inferring", len(days)) as advance:
            for day in days:
                earlier = self._days_before(day, widest)
                fact_sum = sum(n for since, n in fact_sums.items() if since <= day)
                derived.digests[day] = digest(known, self._input_versions(day, earlier), fact_sum)
                if derived.digests[day] == old_digests.get(day):
                    new = self._stored_lasting(day, old_lasting) if day in lasting_days else {}
                else:
                    self._cache = {key: part for key, part in self._cache.items() if earlier and key[0] >= earlier[0]}
                    new = self._run(day)
                for rule, triples in new.items():
                    if triples:
                        self.lasting[rule] = Triples.merged([self.lasting[rule], triples])
                        known = digest(known, rule.name, sorted(set(triples.to_ntriples().splitlines())))
                        tables = triples.to_tables(rule.iri) + triples.minus(all_facts).to_tables()
                        lasting_tables += [replace(table, since=pa.repeat(day, len(table))) for table in tables]
                advance(1)
        derived.days = dict(sorted(derived.days.items()))
        derived.lasting = write_part(self.workspace, "lasting", lasting_tables)

    def _stored_lasting(self, day: date, lasting: TripleTable) -> dict[Rule, Triples]:
        """Returns the lasting conclusions that each rule drew on `day`, as an earlier pass stored them."""
        drawn = lasting.filter(pc.equal(lasting.since, pa.scalar(day)))
        return {rule: Triples.from_table(in_graphs(drawn, [rule.iri])) for rule in self.rules}

    def _days_before(self, day: date, window: int | None) -> list[date]:
        first = 0 if window is None else bisect_left(self.days, day.toordinal() - window, key=date.toordinal)
        return self.days[first : bisect_left(self.days, day)]

    def _with_conclusions(self, days: list[date]) -> list[date]:
        """Returns those of the days that have conclusions, or none if no rule reads conclusions."""
        return [day for day in days if day in self.derived.days] if self.program.reads_conclusions else []

    def _input_versions(self, day: date, earlier: list[date]) -> list[str]:
        """Returns the versions of the readings and conclusions that any rule may read on `day`."""
        readings = [self.manifest.days[each].version for each in (*earlier, day)]
        return readings + [self.derived.days[each].version for each in self._with_conclusions(earlier)]

    def _fact_checksums(self) -> dict[date, int]:
        """Returns a checksum of the facts that matter to the rules, for each day on which some became known."""
        asked = {(p.predicates, p.named_object) for rule in self.rules for p in (*rule.reads, *rule.concludes)}
        sums = {}
        for since in [] if self.facts.since is None else self.facts.since.unique().to_pylist():
            facts = Triples.from_table(self.facts.filter(pc.equal(self.facts.since, pa.scalar(since))))
            lines = {line for query in asked for line in entailed([facts], *query).to_ntriples().splitlines()}
            sums[since] = sum(int.from_bytes(hashlib.sha256(line).digest()) for line in lines)
        return sums

    def _run(self, day: date) -> dict[Rule, Triples]:
        """Runs the rules on one day, stores the conclusions about its readings, and returns the new lasting ones."""
        readings, facts = self._readings(day, Sight.PAST).triples, known_by(self.facts, day)

        @cache
        def stated(sight: Sight) -> list[MemoryTable]:
            undated = [_visible(table, sight) for table in (facts, self.ontology)]
            lasting = Triples.merged(self.lasting[other] for other in self.program.up_to(sight))
            return [self._readings(day, sight), *map(MemoryTable, undated), *as_tables(lasting)]

        def view(rule: Rule) -> View:
            sight, before = self.program.sight[rule], self._days_before(day, rule.window)
            earlier = [self._readings(d, sight) for d in before]
            return View(stated(sight), earlier + [self._conclusions(d, sight) for d in self._with_conclusions(before)])

        def split(triples: Triples) -> tuple[Triples, Triples]:
            return self._split(triples, day, readings.subjects)

        runner = RuleRunner(self.program, self.workspace.scratch, view, lambda triples: Triples.merged(split(triples)))
        found = {rule: split(triples) for rule, triples in runner.fixed_point(self.rules).items()}
        named_graphs = [table for rule, (daily, _) in found.items() for table in daily.to_tables(rule.iri)]
        default_graph = Triples.merged(daily for daily, _ in found.values())
        concluded = {kind.predicate for kind in default_graph}
        default_graph = default_graph.minus(*(Triples.from_table(table, concluded) for table in (readings, facts)))
        self.derived.days.pop(day, None)
        if part := write_part(self.workspace, f"rules-{day}", named_graphs + default_graph.to_tables()):
            self.derived.days[day] = part
        return {rule: lasting.minus(self.lasting[rule]) for rule, (_, lasting) in found.items()}

    def _split(self, triples: Triples, day: date, readings: pa.Array) -> tuple[Triples, Triples]:
        """Splits conclusions into those about `day` and the lasting ones. Those about another day are dropped.

        A node belongs to a day if it is one of that day's `readings`, or if its name holds that date.
        """
        subjects = triples.subjects().unique()
        own = readings.filter(pc.is_in(readings, subjects)) if triples else subjects
        if not len(subjects := subjects.filter(pc.invert(pc.is_in(subjects, own)))):
            return triples, Triples()
        dated = subjects.filter(pc.match_substring_regex(subjects, _DATE))
        dated_drives = self.drives.filter(pc.is_in(self.drives, dated))  # A serial number can look like a date.
        dated = dated.filter(pc.invert(pc.is_in(dated, dated_drives)))
        named = [name for name in dated.to_pylist() if {"-".join(d) for d in re.findall(_DATE, name)} == {str(day)}]
        todays = pa.concat_arrays([own, pa.array(named, pa.string())])
        return triples.where("s", todays), triples.where("s", pa.concat_arrays([todays, dated]), keep=False)

    def _readings(self, day: date, sight: Sight) -> MemoryTable:
        """Returns what a rule with some sight may see of a day's readings."""
        if (key := (day, "readings", sight)) not in self._cache:
            if sight == Sight.PAST:
                whole = with_predicates(read_day(self.workspace, self.manifest.days[day], day), self.predicates)
            else:
                whole = self._readings(day, Sight.PAST).triples
            self._cache[key] = MemoryTable(_visible(whole, sight), is_day=True)
        return self._cache[key]

    def _conclusions(self, day: date, sight: Sight) -> MemoryTable:
        """Returns what a rule with some sight may see of a day's conclusions."""
        if (key := (day, "conclusions", sight)) not in self._cache:
            graphs = [rule.iri for rule in self.program.up_to(sight)]
            table = in_graphs(read_day(self.workspace, self.derived.days[day], day), graphs)
            self._cache[key] = MemoryTable(with_predicates(table, self.predicates))
        return self._cache[key]


def _visible(table: TripleTable, sight: Sight) -> TripleTable:
    """Returns a table as one graph, and without its statuses if a rule with this sight may not see them."""
    objects = [column for column in table.objects if sight != Sight.INPUTS or column[0].predicate != STATUS]
    return TripleTable(table.subjects, objects)
