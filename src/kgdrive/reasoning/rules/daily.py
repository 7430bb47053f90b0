"""Runs rules day by day, each day with only what was known on it. A day is run again only if that has changed."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.progress import progress_bar
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.mapping.tables import TripleTable
from kgdrive.reasoning import triples as t
from kgdrive.reasoning.rules.program import STATUS, Program, Sight, stated_predicates
from kgdrive.reasoning.rules.rule import Rule
from kgdrive.reasoning.rules.run import RuleRunner, View
from kgdrive.reasoning.triples import Triples
from kgdrive.workspace.derived import in_graphs, rule_iri
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import digest, read_table, write_part
from kgdrive.workspace.vocabulary import KG

_DATE = r"(\d{4})(?:-|_2d_)(\d\d)(?:-|_2d_)(\d\d)"  # in an IRI, or in a blank node's label


class DailyRules:
    def __init__(self, workspace: Workspace, manifest: Manifest, program: Program) -> None:
        self.workspace, self.manifest, self.derived, self.program = workspace, manifest, manifest.derived, program
        self.rules = program.up_to(Sight.PAST)
        self.patterns = [pattern for rule in self.rules for pattern in (*rule.reads, *rule.concludes)]
        self.predicates = wanted = stated_predicates(self.patterns)
        facts = read_table(workspace, manifest.facts)
        self.drives = t.entailed([t.from_table(facts, [RDF_TYPE])], [RDF_TYPE], KG + "Drive")
        self.facts = replace(facts, objects=[c for c in facts.objects if wanted is None or c[0].predicate in wanted])
        self.lasting: dict[Rule, Triples] = {rule: {} for rule in self.rules}  # up to the day at hand
        self._loaded: dict[tuple[str, Sight | None], Triples] = {}

    def update(self) -> None:
        derived, days = self.derived, sorted(self.manifest.days) if self.rules else []
        old_lasting, old_digests = read_table(self.workspace, derived.lasting), derived.digests
        derived.days, derived.digests = {day: derived.days[day] for day in days if day in derived.days}, {}
        known = digest([(r.name, r.text, self.program.sight[r]) for r in self.rules], t.n_triples(t.ontology()))
        fact_sums, all_facts, lasting = self._fact_sums(), t.from_table(self.facts), []
        with progress_bar("Inferring", len(days)) as advance:
            for day in days:
                files = self._files_for(day)
                derived.digests[day] = digest(known, files, sum(n for since, n in fact_sums.items() if since <= day))
                if derived.digests[day] == old_digests.get(day):
                    new = self._drawn_on(day, old_lasting)
                else:
                    self._loaded = {key: part for key, part in self._loaded.items() if key[0] in files}
                    new = self._run(day)
                for rule in (rule for rule in self.rules if new.get(rule)):
                    self.lasting[rule] = t.merged([self.lasting[rule], new[rule]])
                    known = digest(known, rule.name, sorted(set(t.n_triples(new[rule]).splitlines())))
                    tables = t.to_tables(new[rule], rule_iri(rule.name)) + t.to_tables(t.minus(new[rule], [all_facts]))
                    lasting += [replace(table, since=pa.repeat(day, len(table))) for table in tables]
                advance(1)
        derived.days = dict(sorted(derived.days.items()))
        derived.lasting = write_part(self.workspace, "lasting", lasting)

    def _drawn_on(self, day: date, lasting: TripleTable) -> dict[Rule, Triples]:
        if not len(lasting):
            return {}
        drawn = lasting.filter(pc.equal(lasting.since, pa.scalar(day)))
        return {rule: t.from_table(in_graphs(drawn, [rule_iri(rule.name)])) for rule in self.rules}

    def _before(self, day: date, window: int | None) -> list[date]:
        return sorted(d for d in self.manifest.days if d < day and (window is None or (day - d).days <= window))

    def _conclusion_files(self, days: list[date]) -> list[str]:
        parts = (self.derived.days.get(day) for day in days if self.program.is_read)
        return [part.triples_file for part in parts if part]

    def _files_for(self, day: date) -> list[str]:
        windows = [rule.window for rule in self.rules]
        earlier = self._before(day, None if None in windows else max(window or 0 for window in windows))
        return [self.manifest.days[d].triples_file for d in (*earlier, day)] + self._conclusion_files(earlier)

    def _fact_sums(self) -> dict[date, int]:
        """A checksum of the facts that matter to the rules, by the day on which they became known."""
        asked = {(pattern.predicates, pattern.named_object) for pattern in self.patterns}
        sums = {}
        for since in [] if self.facts.since is None else self.facts.since.unique().to_pylist():
            facts = t.from_table(self.facts.filter(pc.equal(self.facts.since, pa.scalar(since))))
            lines = {line for query in asked for line in t.n_triples(t.entailed([facts], *query)).splitlines()}
            sums[since] = sum(int.from_bytes(hashlib.sha256(line).digest()) for line in lines)
        return sums

    def _run(self, day: date) -> dict[Rule, Triples]:
        """Store the conclusions about the day's readings, and return the new lasting ones."""
        own = read_table(self.workspace, entry := self.manifest.days[day])
        stated = self._loaded[entry.triples_file, None] = t.from_table(own, self.predicates)
        known = self.facts.since is not None and self.facts.filter(pc.less_equal(self.facts.since, pa.scalar(day)))
        facts = t.from_table(known) if known else {}

        def view(rule: Rule) -> View:
            sight, before = self.program.sight[rule], self._before(day, rule.window)
            present = [stated, facts, t.ontology(), *(self.lasting[other] for other in self.program.up_to(sight))]
            earlier = [self._triples(self.manifest.days[d].triples_file) for d in before]
            earlier += [self._triples(file, sight) for file in self._conclusion_files(before)]
            return View(*(_without_status(parts) if sight == Sight.INPUTS else parts for parts in (present, earlier)))

        def split(triples: Triples) -> tuple[Triples, Triples]:
            return self._split(triples, day, own.subjects)

        run = RuleRunner(self.program, self.workspace.scratch, view, keep=lambda triples: t.merged(split(triples)))
        found = {rule: split(triples) for rule, triples in run.fixed_point(self.rules).items()}
        named = [table for rule, (todays, _) in found.items() for table in t.to_tables(todays, rule_iri(rule.name))]
        plain = t.minus(t.merged(todays for todays, _ in found.values()), [stated, facts])
        self.derived.days.pop(day, None)
        if part := write_part(self.workspace, f"rules-{day}", named + t.to_tables(plain)):
            self.derived.days[day] = part
        return {rule: t.minus(others, [self.lasting[rule]]) for rule, (_, others) in found.items()}

    def _split(self, triples: Triples, day: date, readings: pa.Array) -> tuple[Triples, Triples]:
        """(about this day, lasting). A reading has its day in its name. What is about another day is in neither."""
        subjects = t.nodes(*{name for rows in triples.values() for name in rows["s"].unique().to_pylist()})
        dated = subjects.filter(pc.match_substring_regex(subjects, _DATE))
        for drives in self.drives.values():  # a serial number can look like a date
            dated = dated.filter(pc.invert(pc.is_in(dated, pc.filter(drives["s"], pc.is_in(drives["s"], dated)))))
        minted = [name for name in dated.to_pylist() if {"-".join(d) for d in re.findall(_DATE, name)} == {str(day)}]
        todays = pa.concat_arrays([readings.filter(pc.is_in(readings, subjects)), t.nodes(*minted)])
        return t.where(triples, "s", todays), t.where(triples, "s", pa.concat_arrays([todays, dated]), keep=False)

    def _triples(self, file: str, sight: Sight | None = None) -> Triples:
        """A day's stated triples or, given a `sight`, the conclusions that it takes in."""
        if (file, sight) not in self._loaded:
            table = TripleTable.from_parquet(self.workspace.read(file))
            if sight is not None:
                table = in_graphs(table, [rule_iri(rule.name) for rule in self.program.up_to(sight)])
            self._loaded[file, sight] = t.from_table(table, self.predicates)
        return self._loaded[file, sight]


def _without_status(parts: Iterable[Triples]) -> list[Triples]:
    return [{kind: rows for kind, rows in part.items() if kind.predicate != STATUS} for part in parts]
