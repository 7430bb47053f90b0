"""The manual's examples run, and its links lead somewhere."""

import multiprocessing
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import HEADER, ROOT, edited_mapping, write_csv

import kgdrive

PAGES = sorted(ROOT.glob("docs/*.md"))

# Each page's Python runs in a new process that has not imported kgdrive. Those processes are forked from one that has
# imported the slowest libraries, which saves several seconds for each page.
NEW_PYTHON = multiprocessing.get_context("forkserver")
NEW_PYTHON.set_forkserver_preload(["pandas", "torch_geometric"])


def examples(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if examples(page, language)], ids=lambda p: p.name)


@pages_with("sh")
def test_shell_examples(page, demo):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", examples(page, "sh")], cwd=demo[0], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr


@pages_with("python")
def test_python_examples(page):
    process = NEW_PYTHON.Process(target=exec, args=(examples(page, "python"), {"__name__": "__main__"}))
    process.start()
    process.join()
    assert process.exitcode == 0


def test_the_example_file_gives_the_example_triples():
    Path("a.csv").write_text(examples(ROOT / "docs/input.md", "csv"))
    kgdrive.build_kg("a.csv")
    assert kgdrive.query(f"ASK {{ {examples(ROOT / 'docs/graph.md', 'turtle')} }}").boolean


def test_the_example_mapping_lines():
    lines = [line.strip() for line in examples(ROOT / "docs/mappings.md", "yaml").splitlines()]
    source = write_csv(Path("a.csv"), "2018-01-01,A,M,0,1,4,41.5,r1", header=HEADER + ",smart_12_raw,humidity,room")
    kgdrive.build_kg(source, mapping=edited_mapping(Path("m.yml"), lines))
    assert kgdrive.query("SELECT ?a ?b { ?r kg:smart12 ?a ; kg:humidity ?b ; kg:room ?c }").rows == [(4, 41.5)]


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_and_headings(page):
    assert page.read_text().startswith("# ")
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / file).is_file()
        headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text() if anchor else "", re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
