import pytest

from kgdrive.web.formats import RESULT_TYPES, negotiate


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("", "application/sparql-results+json"),
        ("text/csv;q=0.5, application/sparql-results+xml ; q=0.9", "application/sparql-results+xml"),
        ("*/*, TEXT/CSV", "text/csv"),
        ("text/*, text/csv;q=0", "text/tab-separated-values"),
        ("image/png", None),
    ],
)
def test_negotiation(accept, chosen):
    assert negotiate(accept, RESULT_TYPES) == chosen
