"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.recordings.tables.columns import ROWS, column
from driver_tl_ros.recordings.tables.rows import RowTable


class ParquetTable(RowTable):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._opened() as file:
            self.columns = [column(name) for name in file.schema_arrow.names]

    def frames(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        first = 1
        with self._opened() as file:
            for batch in file.iter_batches(ROWS, columns=list(names), use_threads=False):
                cells = batch.to_pandas(ignore_metadata=True)  # or time might become the index
                cells.index += first
                first += len(cells)
                yield cells

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            import pyarrow.parquet
        except ImportError:
            raise MissingPackageError(f"{self.path} is Parquet: pip install pyarrow") from None
        try:
            with pyarrow.parquet.ParquetFile(
                self.path, buffer_size=1 << 20, pre_buffer=False
            ) as file:
                yield file
        except (pyarrow.ArrowException, OSError) as error:
            raise UserError(f"{self.path} is a damaged Parquet file: {error}") from None
