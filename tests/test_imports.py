"""Imports run one way, and each package stays ignorant of what docs/development.md says that it knows nothing of."""

import ast
import re
from functools import cache

import pytest
from helpers import ROOT

# What each package may import, besides `_common`, itself, and whatever those named may import.
USES = {
    "_common": [],
    "formats": [],
    "sources": ["formats"],
    "mapping": ["formats"],
    "workspace": ["mapping", "evaluation"],  # a model's card holds its scores
    "sparql": ["workspace"],
    "reasoning": ["sparql"],
    "ingest": ["sources", "reasoning"],
    "graph": ["mapping"],
    "evaluation": ["graph"],
    "rgcn": ["graph"],
    "tabular": ["evaluation"],
    "forecast": ["sources", "workspace", "rgcn", "tabular"],
    "fleet": ["forecast", "ingest"],
    "experiments": ["forecast"],
    "report": ["fleet", "experiments"],
    "web": ["report"],
    "cli": ["web"],
}
KNOWS_NOTHING_OF = {
    "_common": ["drives", "RDF", "torch"],
    "formats": ["drives", "RDF"],
    "sources": ["RDF"],
    "mapping": ["drives"],
    "workspace": ["torch", "SPARQL"],
    "ingest": ["torch"],
    "sparql": ["torch"],
    "reasoning": ["torch"],
    "graph": ["drives"],
    "rgcn": ["drives", "RDF", "files"],
    "tabular": ["RDF", "torch"],
    "evaluation": ["any model"],
    "forecast": ["terminals"],
    "fleet": ["torch"],
    "experiments": ["terminals"],
}
MODULES_ABOUT = {
    "drives": ["kgdrive.sources", "kgdrive.workspace"],
    "RDF": ["rdflib", "pyoxigraph", "pyshacl", "kgdrive.mapping"],
    "SPARQL": ["rdflib", "pyoxigraph", "kgdrive.sparql"],
    "torch": ["torch", "torch_geometric", "safetensors.torch"],
    "files": ["pathlib", "shutil", "tempfile", "safetensors", "kgdrive._common.files", "kgdrive.formats"],
    "any model": ["torch", "lightgbm", "h2o", "kgdrive.rgcn", "kgdrive.tabular", "kgdrive.forecast"],
    "terminals": ["typer", "click", "rich", "kgdrive.cli", "kgdrive.report"],
}
PROGRESS_BARS = "kgdrive._common.progress"  # the one way in which any package may reach a terminal

SOURCE = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): path.read_text()
    for path in sorted(ROOT.glob("src/kgdrive/**/*.py"))
}
PACKAGE = {module: module.split(".")[1] for module in SOURCE if module not in ("kgdrive", "kgdrive.__main__")}


@cache
def imports(module, at_load_only=False):
    """The modules that one imports: anywhere in it, or as soon as it is itself imported."""
    tree, found = ast.parse(SOURCE[module]), set()
    for node in tree.body if at_load_only else ast.walk(tree):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import, which this test cannot follow"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in SOURCE else node.module for name in names)
    return found


def reached_from(module):
    """All that it imports anywhere, and all that those modules and their packages load."""
    reached, waiting = set(), set(imports(module))
    while waiting:
        reached.add(name := waiting.pop())
        if name in SOURCE and name != PROGRESS_BARS:
            waiting |= (imports(name, at_load_only=True) | {name.rpartition(".")[0]}) - reached
    return reached


def allowed(package):
    return {"_common", package}.union(*map(allowed, USES[package]))


def test_every_module_is_in_a_known_package():
    assert set(PACKAGE.values()) == set(USES)
    assert all((ROOT / "src/kgdrive" / package).is_dir() for package in USES)


@pytest.mark.parametrize("package", USES)
def test_imports_run_one_way(package):
    for module in (module for module in PACKAGE if PACKAGE[module] == package):
        assert {PACKAGE[name] for name in imports(module) if name in PACKAGE} <= allowed(package), module
        # The top level leads to every public function, and so only the last package may use it.
        assert package == "cli" or "kgdrive" not in imports(module), module


@pytest.mark.parametrize(("package", "topic"), [(p, t) for p, topics in KNOWS_NOTHING_OF.items() for t in topics])
def test_a_package_knows_nothing_of(package, topic):
    banned = tuple(f"{name}." for name in MODULES_ABOUT[topic])
    for module in (module for module in PACKAGE if PACKAGE[module] == package):
        assert not [name for name in reached_from(module) if f"{name}.".startswith(banned)], module
        if topic == "drives":
            assert not re.findall(r"smart_?\d+|serial_number|serialNumber", SOURCE[module]), module


def test_the_manual_gives_the_same_rules():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/development.md").read_text(), re.MULTILINE)
    assert {package: topics.strip().split(", ") for package, topics in rows if topics.strip()} == KNOWS_NOTHING_OF


def test_a_class_name_is_used_once():
    names = [name.lstrip("_") for text in SOURCE.values() for name in re.findall(r"^\s*class (\w+)[:(]", text, re.M)]
    assert sorted({name for name in names if names.count(name) > 1}) == []
