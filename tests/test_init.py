"""`help()` is enough to use a public function."""

import inspect
import re

import pytest
from helpers import ROOT

import kgdrive
import kgdrive.graph

FUNCTIONS = [
    getattr(package, name)
    for package in (kgdrive, kgdrive.graph)
    for name in package.__all__
    if inspect.isfunction(getattr(package, name))
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_it_documents_each_argument_and_its_result(function):
    text, signature = inspect.getdoc(function), inspect.signature(function)
    arguments = text.partition("Args:")[2].partition("Returns:")[0]
    assert re.findall(r"^    \*?(\w+):", arguments, re.MULTILINE) == list(signature.parameters)
    assert "Returns:" in text or signature.return_annotation is None


@pytest.mark.parametrize("name", sorted(set(kgdrive.__all__) - {"KgdriveError"}))
def test_the_manual_lists_its_arguments(name):
    listed = re.search(rf"`{name}\((.*?)\)`", (ROOT / "docs/python.md").read_text())[1]
    arguments = [each for each in inspect.signature(getattr(kgdrive, name)).parameters if each != "workspace"]
    assert re.findall(r"\w+", listed) == arguments
