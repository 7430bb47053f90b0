"""Reads a Parquet file as a stream of Arrow batches, whose columns keep their types."""

from collections.abc import Sequence

import pyarrow.parquet as pq

from kgdrive._common import limits
from kgdrive.formats.table import Batches, RawTable, TableFile, readable

_ROWS_AT_ONCE = 200_000


def open_parquet(file: TableFile) -> RawTable:
    with readable(file), file.open() as stream:
        names = pq.read_schema(stream).names
    limits.check_columns(file.name, len(names))

    def batches(wanted: Sequence[str]) -> Batches:
        with readable(file), file.open() as stream:
            parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            for batch in parquet.iter_batches(_ROWS_AT_ONCE, columns=wanted):
                yield batch.select(wanted), len(batch) / max(parquet.metadata.num_rows, 1)

    return RawTable(names, batches, lambda row: f"{file.name}, row {row + 1}", is_exact=True)
