"""Finds the table in a grid, among titles, unit rows, comments and footers."""

import numpy as np

from foldlight_core.base.arrays import Ints
from foldlight_core.readers.tables.cells import is_number
from foldlight_core.readers.tables.footer import Footer
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.located import LocatedTable, padded
from foldlight_core.readers.tables.scan import RowScanner


def locate(grid: CellGrid) -> LocatedTable:
    scan = RowScanner(grid)
    first = scan.first_full_row()
    if margin := scan.margin(first):
        scan = RowScanner(grid.without_margin(margin))
    start, header, others = scan.top(first)
    header_cells, width = scan.aligned(header, start)
    stop = Footer(scan, start, header_cells, width).first_row()
    notes = []
    if stop < len(grid):
        notes.append(
            f"The text from {grid.line(stop)} on ({scan.row(stop)[0][:40]!r}) "
            "was taken for a footer, and left out."
        )
    rows = _without_asides(scan.grid, start, stop, header)
    other_rows = [padded(scan.words(row, width), width) for row in others]
    line = None if header is None else int(grid.origins[header])
    return LocatedTable(scan.grid, rows, width, header_cells, other_rows, tuple(notes), line)


def _without_asides(grid: CellGrid, start: int, stop: int, header: int | None) -> Ints:
    """Leave out comments, and the header where pasted tables repeat it."""
    initials = grid.initials(slice(start, stop))
    kept = np.ones(stop - start, bool)
    for offset in np.flatnonzero(initials == ord("#")).tolist():
        kept[offset] = any(map(is_number, grid.row(start + offset)[1:]))
    if header is not None:
        lengths = grid.ends[start:stop] - grid.starts[start:stop]
        model = grid.text(header).encode()
        for offset in np.flatnonzero((lengths == len(model)) & (initials == model[0])).tolist():
            kept[offset] = grid.text(start + offset) != grid.text(header)
    return start + np.flatnonzero(kept)
