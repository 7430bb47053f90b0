"""Small inputs, and ways to look at results, that many tests share."""

import hashlib
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyoxigraph import CanonicalizationAlgorithm, Dataset, RdfFormat, parse

import kgdrive
from kgdrive._common.columns import text_bytes
from kgdrive._common.days import day_number
from kgdrive.forecast.history import TRAITS
from kgdrive.forecast.predictors import make_card
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.tables import TripleTable
from kgdrive.sources.simulated import FIRST_DAY, simulate_days
from kgdrive.sparql.index import open_index
from kgdrive.sparql.ontology import ontology_table
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import save_model

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
BACKBLAZE = SHARED / "data/backblaze"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data in ../shared is absent")

HEADER = "date,serial_number,model,failure,smart_5_raw"
QUICK = Settings(counters=("smart5", "smart197"), members=2, epochs=2, steps_per_epoch=15, batch_rows=500)


def write_csv(path, *rows, header=HEADER):
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


def dataset(nquads):
    """Quads, comparable up to the names of blank nodes."""
    quads = Dataset(parse(nquads, RdfFormat.N_QUADS))
    quads.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(quads)


def nquads(tables):
    return b"".join(text_bytes(lines) for table in tables for lines in quad_lines(table))


def stored_quads(root):
    """The workspace's triples, after checking that its tables, index and count agree."""
    workspace = Workspace(root)
    quads = list(parse(nquads(workspace.triple_tables(workspace.manifest())), RdfFormat.N_QUADS))
    assert len(quads) == len(set(quads)) == kgdrive.info(workspace=root).triples
    assert set(open_index(workspace)) == {*quads, *parse(nquads([ontology_table()]), RdfFormat.N_QUADS)}
    return set(quads)


def facts_of_format_1(root):
    """The undated facts with their days, but for the two predicates that the default mapping has gained since."""
    workspace, gained = Workspace(root), ("#lot", "#installWeek")
    table = TripleTable.from_parquet(workspace.read(workspace.manifest().facts.triples_file))
    return {
        (subject, kind, term, since)
        for kind, cells in table.objects
        for subject, term, since in zip(
            *(each.to_pylist() for each in (table.subjects, cells, table.since)), strict=True
        )
        if term is not None and not kind.predicate.endswith(gained)
    }


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def day(number):
    return FIRST_DAY + timedelta(number)


def simulated_frame(drives=900, days=100, seed=1):
    return pa.concat_tables(table for _, table in simulate_days(drives, days, seed)).to_pandas()


def timeline_of(frame):
    frame = frame.sort_values(["serial_number", "date"])
    codes, models = frame["model"].factorize(sort=True)
    return Timeline(
        entity=frame["serial_number"].factorize()[0],
        day=np.array([day_number(value) for value in frame["date"]]),
        failed=frame["failure"].to_numpy() == 1,
        values={f"smart{n}": frame[f"smart_{n}_raw"].to_numpy(np.float32) for n in (5, 194, 197)},
        links={"model": Link(np.arange(len(frame)), codes, list(models))},
        traits=TRAITS,
    )


def build_from(frame, root, **options):
    frame.to_parquet(source := root.with_name(f"{root.name}.parquet"))
    kgdrive.build_kg(source, workspace=root, index=False, **options)
    return root


def save_predictor(workspace, manifest, name, kind, predictor, timeline, *, horizon, backtest=None):
    card = make_card(manifest, name, kind, predictor, timeline, horizon)
    return save_model(workspace, card.model_copy(update={"backtest": backtest}), predictor.save())


def edited_mapping(path, lines, after="      - [kg:date, $(date), xsd:date]\n"):
    """A copy of the default mapping with some lines added."""
    text = (ROOT / "mappings/default.yml").read_text()
    assert after in text
    path.write_text(text.replace(after, after + "".join(f"      {line}\n" for line in lines)))
    return path
