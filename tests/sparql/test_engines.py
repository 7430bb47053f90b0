from pathlib import Path

import pytest
from helpers import write_csv

from kgdrive import KgdriveError, build_kg, query
from kgdrive.sparql import engines

INDEX = Path("kgdrive-data/index")
SECTORS = "SELECT ?n { ?r kg:smart5 ?n }"
ONLY_FOR_OXIGRAPH = "SELECT * { ?r kg:drive+ ?d }"


@pytest.fixture(autouse=True)
def _workspace(_own_folder):
    build_kg(write_csv(Path("a.csv"), "2018-01-01,A,M,0,7"), index=False)


def test_the_index_is_loaded_only_for_a_query_that_needs_it():
    assert query(SECTORS).rows == query(SECTORS, engine="columns").rows == [(7,)]
    with pytest.raises(KgdriveError, match=r"cannot run this query, because of .*property path"):
        query(ONLY_FOR_OXIGRAPH, engine="columns")
    assert not INDEX.exists()
    assert query(ONLY_FOR_OXIGRAPH).rows and INDEX.exists()


def test_auto_uses_the_columns_even_with_a_current_index(monkeypatch):
    assert query(SECTORS, engine="oxigraph").rows == [(7,)]
    monkeypatch.setattr("kgdrive.sparql.query.open_generation", None)
    assert query(SECTORS).rows == [(7,)]


@pytest.mark.parametrize("engine", engines.ENGINES)
@pytest.mark.parametrize(
    ("text", "message"),
    [("INSERT DATA { <urn:a> <urn:b> 1 }", "is an update"), ("ASK { SERVICE <urn:x> { ?s ?p ?o } }", "uses SERVICE")],
)
def test_every_engine_refuses_updates_and_service(engine, text, message):
    with pytest.raises(KgdriveError, match=message):
        query(text, engine=engine)


def test_an_unknown_engine_is_named():
    with pytest.raises(KgdriveError, match="Did you mean 'columns'"):
        query(SECTORS, engine="column")
