"""Units among the settings above a table, such as `##YUNITS=%T` or `XAxis mode: Wavelengths`."""

import re
from dataclasses import replace

from foldlight_core.data import units
from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.instrument import named_x_unit, ratio_unit
from foldlight_core.readers.tables.located import LocatedTable

_LONGEST = 8192
_SETTING = re.compile(
    rb"(?im)^[^\w\n]*([xy])[ _-]?(?:axis[ _]?(?:units?|mode|label)?|units?)"
    rb"[ =:,;\t\x1f]+([^,;\t\x1f\n]+)"
)
# PerkinElmer's ASCII has the two units on the lines after this mark.
_PERKIN_ELMER = re.compile(rb"(?m)^#GR\W*?\n([^,;\t\x1f\n]+).*\n([^,;\t\x1f\n]+)")


def stated_units(preamble: bytes) -> tuple[str | None, str | None]:
    """Of the axis, and of the readings."""
    said = {side.lower(): unit for side, unit in _SETTING.findall(preamble, 0, _LONGEST)}
    if marked := _PERKIN_ELMER.search(preamble, 0, _LONGEST):
        said = {b"x": marked[1], b"y": marked[2]}
    x, y = (said.get(side, b"").decode(errors="replace").strip() for side in (b"x", b"y"))
    if named_x_unit(y):
        return None, None  # both are the stage's, in a map
    # Only the case tells nM from nm.
    return units.x_unit(x) or named_x_unit(x), units.stated_y_unit(y)


def with_stated_units(parts: list[Spectra], table: LocatedTable) -> list[Spectra]:
    """The table's own header counts for more."""
    lines = table.grid.content[: min(table.grid.starts[table.rows[0]], _LONGEST)].split(b"\n")
    settings = (line for number, line in enumerate(lines) if number != table.header_line)
    x_unit, y_unit = stated_units(b"\n".join(settings))
    if not (x_unit or y_unit):
        return parts
    # A bare `Temperature` was only taken to be in °C.
    guessed = x_unit in units.TEMPERATURE_UNITS and any(
        table.label(column) == units.Label("temperature") for column in range(table.width)
    )
    unstated = (None, *units.TEMPERATURE_UNITS) if guessed else (None,)
    return [
        replace(
            part,
            axes=tuple(replace(a, unit=x_unit) if a.unit in unstated else a for a in part.axes),
            y_unit=part.y_unit or ratio_unit(y_unit, part.values),
        )
        for part in parts
    ]
