"""Writes the table of a workspace's rules that `kgdrive infer` prints."""

from collections.abc import Sequence

from kgdrive.reasoning.infer import RuleSummary
from kgdrive.report.text import TextTable


def describe_rules(rules: Sequence[RuleSummary]) -> str:
    if not rules:
        return "The workspace has no rules."
    rows = [(r.name, f"{r.triples:,}", "yes" if r.feeds_models else "no", r.description) for r in rules]
    return str(TextTable(("rule", "triples", "feeds models", "holds when"), rows))
