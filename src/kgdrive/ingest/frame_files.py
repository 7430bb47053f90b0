"""Saves the DataFrames among a build's sources as Parquet files, so that they are read and recognised as files are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kgdrive._common.errors import KgdriveError
from kgdrive.formats.frames import open_frame
from kgdrive.sources.discover import path_key
from kgdrive.workspace.manifest import Manifest


@contextmanager
def frames_as_files(sources: Sequence[Any], scratch: Path, manifest: Manifest) -> Iterator[list[Path]]:
    """Yields the sources with a file in place of each DataFrame. An error then names the DataFrame and not its file."""
    paths, names = [], dict[Path, str]()
    for source in sources:
        if not isinstance(path := source, Path):
            name = f"DataFrame {len(names) + 1}"
            names[path := scratch / f"{name}.parquet"] = name
            _save(source, name, path)
        paths.append(path)
    try:
        yield paths
    except KgdriveError as error:
        for path, name in names.items():
            error.args = (str(error).replace(str(path), name),)
        raise
    for path in names:  # The next build's DataFrame is not a later version of this one.
        manifest.file_versions.pop(path_key(path), None)


def _save(frame: Any, name: str, path: Path) -> None:
    table = open_frame(frame, name)
    if repeated := [column for column in table.columns if table.columns.count(column) > 1]:
        raise KgdriveError(f"{name} has several columns named {repeated[0]!r}. Keep one.")
    if not (batches := [batch for batch, _ in table.batches(table.columns) if len(batch)]):
        raise KgdriveError(f"{name} has no rows.")
    pq.write_table(pa.Table.from_batches(batches), path)
