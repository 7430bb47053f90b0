import pytest
from mapping_helpers import run

from kgdrive import KgdriveError


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("['http://127.0.0.1:9/a.csv~csv']", "must be a local file"),
        ("{access: db, type: mysql}", "the type 'mysql' is not supported"),
        ("{access: db, type: oracle, query: SELECT 1}", "the type 'oracle' is not supported"),
        ("{access: db, type: sqlite}", "needs a `table` or a `query`"),
        ("{access: inventory.db, query: SELECT 1}", "Name it with --database"),
        ("[a~dataframe]", "pass 'a' from Python"),
        ("[a.xml~xpath, '/a[']", "not a valid XPath"),
        ("[a.html~css3, p]", "the source format 'css3' is not supported"),
        ("[a.csv~csv, $.a]", "only a JSON or XML source takes an iterator"),
        ("[a.json~jsonpath, '$.a[*]]']", "not a valid JSONPath"),
        ("{access: a.csv, encoding: zlib}", "the encoding 'zlib' is unknown"),
    ],
)
def test_a_source_that_is_not_supported_is_refused_by_name(source, message):
    with pytest.raises(KgdriveError, match=f"m.yml, line 4: .*{message}"):
        run("s: ex:a", source)
