"""The files that H2O reads and writes. test_automl.py runs H2O itself."""

from pathlib import Path

import numpy as np

from kgdrive.tabular import h2o_jobs


def test_pieces_make_one_csv_file_in_which_no_line_is_empty():
    pieces = [{"x": np.array([1.5, np.nan])}, {"x": np.array([2])}]
    assert h2o_jobs._write_csv(pieces, Path("a.csv"), categorical=()) == {"x": "numeric"}
    assert Path("a.csv").read_text().splitlines()[1:] == ["1.5", "NA", "2"]


def test_the_label_and_the_categorical_columns_are_enums():
    columns = dict.fromkeys(("x", "model", h2o_jobs.LABEL), np.zeros(1))
    types = h2o_jobs._write_csv([columns], Path("a.csv"), categorical=["model"])
    assert types == {"x": "numeric", "model": "enum", "label": "enum"}


def test_a_leaderboard_row_loses_its_timestamp_and_may_lack_a_score():
    entry = h2o_jobs._entry({"model_id": "GBM_1_AutoML_1_20240131_93000", "auc": "0.75", "aucpr": "", "logloss": "2"})
    assert (entry.model, entry.auc, entry.logloss) == ("GBM_1", 0.75, 2) and np.isnan(entry.aucpr)
