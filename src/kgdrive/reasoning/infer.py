"""The public `infer` function, which adds, lists and drops a workspace's expert rules.

It changes the list of rules in the manifest, and has `update` bring their conclusions up to date in the same commit.
"""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pyarrow.compute as pc

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike, read_text
from kgdrive.reasoning.rules.program import Program, Sight
from kgdrive.reasoning.rules.rule import Rule, parse_rule, shipped_rules
from kgdrive.reasoning.update import update_derived
from kgdrive.workspace.day_files import read_triples
from kgdrive.workspace.folder import Workspace, require_readings
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table

log = logging.getLogger(__name__)

_ONLY_WHEN_NAMED = "entailment"  # This shipped rule adds half or more to the graph's size.


@dataclass(frozen=True)
class RuleSummary:
    """One of a workspace's rules.

    Attributes:
        name: The name of the rule's file, without its suffix.
        description: The rule's opening comment, or its name if it has none.
        feeds_models: Whether models may read its conclusions.
        triples: How many triples it has concluded.
    """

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
    """Adds expert rules to the workspace and runs them, or drops or lists them.

    Args:
        *rules: Files of SPARQL CONSTRUCT queries, folders of such files, or names of shipped rules. A rule replaces
            one of the same name. With none, all shipped rules but "entailment" are added.
        drop: Remove the named rules and their conclusions instead, or all rules if none is named.
        drop_risks: Remove the risks that `predict` has stored. The shipped rules are then not added by default.
        list_only: Change nothing.
        workspace: The workspace's folder. By default, $KGDRIVE_WORKSPACE or else ./kgdrive-data.

    Returns:
        A summary of each rule that the workspace has afterwards.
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
        removed = _names_to_drop(rules, manifest) if drop else {rule.name for rule in added}
        kept = Program.of([rule for rule in derived.rules if rule.name not in removed]).rules
        program = Program([*kept, *added])
        derived.rules = program.stored_rules()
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
            hint = " To let it see later days too, add the line `# Feeds models: no`." if summary.feeds_models else ""
            log.warning("The rule %s matched nothing. Check the names in it.%s", summary.name, hint)
    return summaries


def _load(sources: Sequence[PathLike]) -> list[Rule]:
    """Reads and parses the rules in some files, folders or shipped names. With no source, the default rules."""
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
    if unknown := sorted(names - present):
        hint = suggest(unknown[0], present) if present else "It has none."
        raise KgdriveError(f"The workspace has no rule named {unknown[0]!r}. {hint}")
    return names or present


def _advise(rule: Rule, sight: Sight) -> None:
    """Warns if a rule reads too much to feed the models, and says so if it will be slow."""
    if rule.feeds is None and sight != Sight.INPUTS:
        log.warning(
            "The rule %s reads what models may not see, such as kg:status, so it does not feed them.", rule.name
        )
    if rule.window is None and sight != Sight.ALL:
        log.info("The rule %s reads all earlier days. A line such as `# Days before: 7` makes it faster.", rule.name)


def _summaries(workspace: Workspace, manifest: Manifest) -> list[RuleSummary]:
    """Summarises each rule. Its conclusions are counted in the named graph that each rule has."""
    derived = manifest.derived
    counts: Counter[str] = Counter()
    daily = read_triples(workspace.read, ((day, part.triples_file) for day, part in derived.days.items()))
    for table in chain(daily, (read_table(workspace, part) for part in (derived.lasting, derived.hindsight))):
        if table.graphs is not None:
            for _, cells in table.objects:
                graphs = pc.value_counts(table.graphs.filter(cells.is_valid())).to_pylist()
                counts.update({graph["values"]: graph["counts"] for graph in graphs})
    return [RuleSummary(rule.name, rule.description, rule.feeds, counts[rule.iri]) for rule in derived.rules]
