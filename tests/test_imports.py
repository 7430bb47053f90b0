"""Imports run one way."""

import re

import pytest
from helpers import ROOT

MAY_IMPORT = {
    "formats": set(),
    "sources": {"formats"},
    "mapping": {"formats"},
    "evaluation": set(),
    "tabular": {"evaluation"},
    "rgcn": {"evaluation", "torch"},
    "graph": {"mapping", "torch"},
    "kg": {"formats", "sources", "mapping", "evaluation"},
    "api": {"formats", "sources", "mapping", "evaluation", "tabular", "rgcn", "graph", "kg", "torch"},
    "report": {"api", "kg", "mapping", "evaluation"},
    "web": {"api", "kg", "evaluation", "report"},
    "cli": {"report"},
}


@pytest.mark.parametrize("package", sorted(path.parent.name for path in ROOT.glob("src/kgdrive/*/__init__.py")))
def test_a_package_imports_only_what_lies_before_it(package):
    source = "".join(path.read_text() for path in ROOT.glob(f"src/kgdrive/{package}/**/*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (?:kgdrive\.)?([a-z]+)", source, re.MULTILINE))
    assert imported & {*MAY_IMPORT, "torch"} <= MAY_IMPORT[package] | {package}
