"""Edinburgh Instruments' ASCII export: a scan a column, below a row for each of its settings."""

import numpy as np

from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.located import LocatedTable, NoTableError
from foldlight_core.readers.tables.table import read_located


def read_scans(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    start, labels = grid.find(r"-?\d"), grid.find("(?i:Labels)")
    if start is None or labels is None:
        raise NoTableError("It has no readings.")
    header = ["x", *grid.row(labels)[1:]]
    table = LocatedTable(grid, np.arange(start, len(grid)), len(header), header, [])
    return read_located(table, options.model_copy(update={"layout": "columns"}), limits)
