"""Tables and spectra as CSV or JSON, a block at a time."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

import orjson
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.threads import row_blocks
from foldlight_core.data import packing, units
from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.arrays.json_form import to_json_form
from foldlight_core.readers.tables.by_row import AS_TEXT, NOT_A_POINT
from foldlight_core.readers.tables.cells import typed_column

_BLOCK_VALUES = 200_000
_FORMULA = r"^'*(\s*[=+\-@]|[\t\r\n])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
_LIKE_A_POINT = re.compile(r"\s*'?[-+−–]?[.,]?\d|.* \((column|text)\)$", re.DOTALL)
_NOT_IN_A_UNIT = re.compile(r'[,;|"\s]+')


def json_rows(table: pl.DataFrame) -> orjson.Fragment:
    return orjson.Fragment(table.write_json())


def table_csv(table: pl.DataFrame) -> Iterator[str]:
    flat = flattened(table)
    yield _header(flat.columns) + "\n"
    for block in flat.iter_slices(_BLOCK_VALUES // max(1, flat.width) + 1):
        yield _guarded(block).write_csv(include_header=False)


def spectra_csv(spectra: Spectra) -> Iterator[str]:
    """A spectrum a row, after its metadata. Headers read `280.0 nm`, or in 2D `pump/probe`."""
    meta = spectra.meta
    if _needs_names(spectra):
        meta = pl.DataFrame([pl.Series("sample", spectra.samples), *meta.get_columns()])
    yield _header(list(map(_heading, meta.iter_columns())))
    unit = _unit_suffix(spectra.axes[0].unit)
    points = itertools.product(*(map(repr, axis.values.tolist()) for axis in spectra.axes))
    while block := list(itertools.islice(points, _BLOCK_VALUES)):
        yield "".join(f",{'/'.join(point)}{unit}" for point in block)
    yield "\n"
    # polars takes kilobytes a column, so the readings go round it.
    for rows in _blocks(spectra.values):
        labels = map(_line, _guarded(meta[rows]).cast(pl.String).iter_rows())
        text = packing.to_json(spectra.values[rows]).decode()
        readings = text[2:-2].replace("null", "").split("],[")
        yield "".join(f"{left},{right}\n" for left, right in zip(labels, readings, strict=True))


def _needs_names(spectra: Spectra) -> bool:
    """Whether a reader could mistake the axis without them, as in `Temperature,0 M,1 M`."""
    if not spectra.meta.width:
        return True
    first = spectra.meta.to_series()
    if spectra.find_column("sample") is not None:
        return False
    if first.dtype == pl.String:
        return _unit_suffix(spectra.axes[0].unit).endswith("]")
    is_plain_axis = spectra.axes[0].unit in ("nm", "cm-1", "C") and spectra.n_points > 1
    return not is_plain_axis or units.corner_label(first.name).is_spectral


def _heading(column: pl.Series) -> str:
    """Its name, with any mark that the reader needs to give the column back as it is."""
    name = column.name
    if column.dtype == pl.String:
        cells = column.alias("").drop_nulls().unique().to_list()
        if typed_column(name, cells, ".").dtype != pl.String:
            return name + AS_TEXT
    return name + NOT_A_POINT if _LIKE_A_POINT.match(name) else name


def _unit_suffix(unit: str | None) -> str:
    if not unit:
        return ""
    return f" {unit}" if units.x_unit(unit) == unit else f" [{_NOT_IN_A_UNIT.sub(' ', unit)}]"


def spectra_json(spectra: Spectra) -> Iterator[bytes]:
    form = to_json_form(spectra)
    values, channels = form.pop("spectra"), form.pop("channels", {})
    yield packing.to_json(form)[:-1] + b',"spectra":'
    yield from _matrix_json(values)
    for index, (name, channel) in enumerate(channels.items()):
        yield (b"," if index else b',"channels":{') + packing.to_json(name) + b":"
        yield from _matrix_json(channel)
    yield b"}}" if channels else b"}"


def _matrix_json(values: Floats) -> Iterator[bytes]:
    for rows in _blocks(values):
        yield (b"," if rows.start else b"[") + packing.to_json(values[rows])[1:-1]
    yield b"]"


def _blocks(values: Floats) -> list[slice]:
    return row_blocks(len(values), _BLOCK_VALUES // values.shape[1] + 1)


def _header(names: list[str]) -> str:
    return _line(_guarded(pl.DataFrame({"name": names}, {"name": pl.String}))["name"])


def _line(cells: Iterable[str | None]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def _guarded(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    cells = pl.col(pl.String)
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    text = pl.when(risky).then(pl.lit("'") + cells).otherwise(cells).name.keep()
    return table.with_columns(text, pl.selectors.float().fill_nan(None))


def flattened(table: pl.DataFrame) -> pl.DataFrame:
    """A struct becomes `values.tm` and so on; a list is joined with semicolons.

    A list of structs becomes a list for each field, as in `matches.label`.
    """
    table = table.with_columns(
        _by_field(column) for column in table if column.dtype == pl.List(pl.Struct)
    )
    while pl.Struct in table.dtypes:
        table = table.unnest(pl.selectors.struct(), separator=".")
    return table.with_columns(
        pl.selectors.nested()
        .cast(pl.List(pl.String))
        .list.eval(pl.element().fill_null(""))
        .list.join("; "),
        pl.col(pl.Categorical, pl.Enum).cast(pl.String),
    )


def _by_field(lists: pl.Series) -> pl.Series:
    names = lists.explode().struct.fields
    fields = {name: lists.list.eval(pl.element().struct.field(name)) for name in names}
    return pl.DataFrame(fields).to_struct(lists.name)
