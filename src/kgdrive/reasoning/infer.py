"""Adding, listing and dropping expert rules."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, read_text
from kgdrive.reasoning.rules.program import Program, Sight
from kgdrive.reasoning.rules.rule import Rule, parse_rule, shipped_rules
from kgdrive.reasoning.update import update_derived
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table

log = logging.getLogger(__name__)

_ONLY_WHEN_NAMED = "entailment"


@dataclass(frozen=True)
class RuleSummary:
    name: str
    description: str
    feeds_models: bool
    triples: int


def infer(
    *rules: PathLike,
    drop: bool = False,
    drop_risks: bool = False,
    list_only: bool = False,
    workspace: PathLike | None = None,
) -> list[RuleSummary]:
    """Add rules to the workspace and run them: files, folders of them, or shipped names. With none, the shipped ones.

    `drop` takes the named rules out again, or all. Returns the rules that the workspace then has.
    """
    folder = Workspace(workspace)
    manifest = folder.manifest()
    if list_only:
        if rules or drop or drop_risks:
            raise KgdriveError("--list changes nothing. Give it no rules, --drop or --drop-risks.")
        return _summaries(folder, manifest)
    added = [] if drop or (drop_risks and not rules) else _load(rules)
    if added:
        require_readings(folder, manifest)
    with folder.writing() as before:
        manifest = before.model_copy(deep=True)
        derived = manifest.derived
        leaving = _names_to_drop(rules, manifest) if drop else {rule.name for rule in added}
        staying = Program.of([rule for rule in derived.rules if rule.name not in leaving]).rules
        program = Program([*staying, *added])
        derived.rules = [program.stored(rule) for rule in program.rules]
        if drop_risks:
            log.info("Dropping %d day(s) of stored risks.", len(derived.risks))
            derived.risks = {}
        for rule in added:
            _advise(rule, program.sight[rule])
        update_derived(folder, manifest)
        folder.commit(manifest)
    summaries = _summaries(folder, manifest)
    named = {rule.name for rule in added if rules}
    for summary in summaries:
        if summary.name in named and not summary.triples:
            hint = " It sees no later days unless it has the line `# Feeds models: no`." * summary.feeds_models
            log.warning("The rule %s matched nothing. Check the names in it.%s", summary.name, hint)
    return summaries


def _load(sources: Sequence[PathLike]) -> list[Rule]:
    shipped = shipped_rules()
    paths: list[Path] = []
    for source in sources or [name for name in shipped if name != _ONLY_WHEN_NAMED]:
        path = shipped.get(str(source), Path(source))
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on text longer than a file name)
            raise KgdriveError(f"There is no rule or file {str(source)!r}. {suggest(str(source), shipped)}")
        found = sorted(file for suffix in ("rq", "sparql") for file in path.glob(f"[!.]*.{suffix}"))
        if path.is_dir() and not found:
            raise KgdriveError(f"{path} holds no rules. Give their files names that end in .rq.")
        paths += found or [path]
    by_name: dict[str, Path] = {}
    for path in paths:
        if not (first := by_name.setdefault(path.stem, path)).samefile(path):
            raise KgdriveError(f"{first} and {path} would both be the rule {path.stem!r}. Rename one.")
    return [parse_rule(name, read_text(path), str(path)) for name, path in by_name.items()]


def _names_to_drop(rules: Sequence[PathLike], manifest: Manifest) -> set[str]:
    present = {rule.name for rule in manifest.derived.rules}
    names = {str(rule) if str(rule) in present else Path(rule).stem for rule in rules}
    for name in sorted(names - present):
        cure = suggest(name, present) if present else "It has none."
        raise KgdriveError(f"The workspace has no rule named {name!r}. {cure}")
    return names or present


def _advise(rule: Rule, sight: Sight) -> None:
    if rule.feeds is None and sight != Sight.INPUTS:
        log.warning(
            "The rule %s reads what models may not see, such as kg:status, so it does not feed them.", rule.name
        )
    if rule.window is None and sight != Sight.ALL:
        log.info("The rule %s reads all earlier days. A line such as `# Days before: 7` makes it faster.", rule.name)


def _summaries(workspace: Workspace, manifest: Manifest) -> list[RuleSummary]:
    derived = manifest.derived
    counts: Counter[str] = Counter()
    for part in (*derived.days.values(), derived.lasting, derived.hindsight):
        if (table := read_table(workspace, part)).graphs is not None:
            for _, cells in table.objects:
                counts.update(
                    dict(row.values() for row in pc.value_counts(table.graphs.filter(cells.is_valid())).to_pylist())
                )
    return [RuleSummary(rule.name, rule.description, rule.feeds, counts[rule.iri]) for rule in derived.rules]
