"""Melts whose one column of temperatures rises and then falls again."""

from dataclasses import replace

import numpy as np

from foldlight_core.data.spectra import Spectra
from foldlight_core.numerics.interpolation import interpolate
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables.by_column import read_columns
from foldlight_core.readers.tables.channels import SIGNAL, Heading
from foldlight_core.readers.tables.curves import turning_point
from foldlight_core.readers.tables.grid import ParsedRows
from foldlight_core.readers.tables.located import LocatedTable

_FEWEST_POINTS = 5
"""Fewer falling temperatures are more likely a slip than a ramp."""


def read_heating_and_cooling(
    table: LocatedTable, parsed: ParsedRows, axis: int, options: ReadOptions, limits: Limits
) -> list[Spectra]:
    """The heating, with the cooling as its channels. No parts, for any other course."""
    temperatures = parsed.numbers[:, axis]
    if table.label(axis).quantity != "temperature" or not np.isfinite(temperatures).all():
        return []
    peak = int(temperatures.argmax())
    legs = slice(0, peak + 1), slice(peak + 1, None)
    for leg, direction in zip(legs, (1, -1), strict=True):
        own = temperatures[leg] * direction
        if len(own) < _FEWEST_POINTS or own[-1] <= own[0] or turning_point(own) is not None:
            return []
    heating, cooling = (read_columns(table, _only(parsed, n), axis, options, limits) for n in legs)
    return [_with_refolding(up, down) for up, down in zip(heating, cooling, strict=True)]


def _only(parsed: ParsedRows, rows: slice) -> ParsedRows:
    texts = {column: cells[rows] for column, cells in parsed.texts.items()}
    return replace(parsed, numbers=parsed.numbers[rows], texts=texts, rows=parsed.rows[rows])


def _with_refolding(heating: Spectra, cooling: Spectra) -> Spectra:
    main = heating.channel or SIGNAL
    cooled = {
        Heading("", name, cooling=True).key: interpolate(values, cooling.axis, heating.axis.values)
        for name, values in {main: cooling.values, **cooling.channels}.items()
    }
    return replace(heating, channel=main, channels={**heating.channels, **cooled}).noting(
        f"The temperature rises and then falls. The cooling is the channel '{main} refolding'."
    )
