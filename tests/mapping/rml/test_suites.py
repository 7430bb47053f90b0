"""Runs the public test suites. Each case that does not pass must be refused, and be listed in docs/rml.md."""

import re

import pytest
from helpers import ROOT, needs_shared
from rml_suites import PAIRS, cases, database_of, meaning, outcome, pairs, run_kgdrive

from kgdrive import KgdriveError

pytestmark = needs_shared
LISTED = re.findall(r"`([\w/.*-]+)`", "".join(re.findall(r"(?m)^\| `.*?\|", (ROOT / "docs/rml.md").read_text())))


@pytest.mark.parametrize("case", cases(), ids=lambda case: f"{case.parent.name}/{case.name}")
def test_a_case_passes_or_is_refused_and_listed(case, request):
    database = database_of(case, lambda: request.getfixturevalue("postgres"))
    expected = "refused" if f"{case.parent.name}/{case.name}" in LISTED else "passes"
    assert outcome(case, run_kgdrive(case, database)) == expected


def test_few_cases_are_listed():
    for folder in ("core", "legacy"):
        total = sum(case.parent.name == folder for case in cases())
        assert sum(name.startswith(f"{folder}/") for name in LISTED) <= 0.05 * total


def test_yarrrml_and_its_rml_give_the_same_rules_or_are_refused_and_listed():
    same = 0
    for yarrrml, turtle in pairs():
        name = str(yarrrml.relative_to(PAIRS))
        if not name.startswith(tuple(LISTED)):
            assert meaning(yarrrml) == meaning(turtle), name
            same += 1
        elif name == "multiple-input-files/mapping-1.yarrrml":  # the first half of a mapping, whose second is refused
            assert meaning(yarrrml) < meaning(turtle)
        else:
            with pytest.raises(KgdriveError, match=rf"{yarrrml.name}(, line \d+: | is empty)"):
                meaning(yarrrml)
    assert same >= 0.85 * len(pairs())
