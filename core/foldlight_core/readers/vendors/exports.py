"""The instruments whose exports are tables: how to know each, and what its table does not say."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from foldlight_core.data import units
from foldlight_core.data.spectra import Spectra, Technique
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables.blocks import BlockLayout, read_blocks
from foldlight_core.readers.tables.cells import any_number
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.table import read_table
from foldlight_core.readers.vendors import edinburgh, nanotemper, qpcr_tables, softmax, uncle

_OPENING_BYTES = 8192
_GEN_SETTINGS = {
    "temperature": rb"Temperature",
    "concentration": rb"Concentration \(mg/ml\)",
    "path_length": rb"Pathlength \(cm\)",
    "mean_residue_weight": rb"M\.R\.W\. \(Da\)",
}


@dataclass(frozen=True)
class Export:
    instrument: str
    signature: bytes
    """A regular expression, found in the lower-case start of the file whatever parts its cells."""
    read: Callable[[CellGrid, ReadOptions, Limits], list[Spectra]]
    technique: Technique | None = None
    assay: str | None = None
    """For melts by fluorescence: `dye`, or `intrinsic` for the protein's own."""

    def described(self, part: Spectra) -> Spectra:
        assay = {"assay": self.assay} if self.assay else {}
        return replace(
            part,
            technique=self.technique or part.technique,
            acquisition={"instrument": self.instrument, **assay, **part.acquisition},
        )


def find_export(content: bytes) -> Export | None:
    opening = content[:_OPENING_BYTES].lower().replace("\xa0".encode(), b" ")
    # Thousands of plain files may come at once, so their readings are not searched.
    opening = opening[: len(opening.rstrip(b"0123456789.,;+-e \t\n")) + 200]
    return next((each for each in EXPORTS if re.search(each.signature, opening)), None)


def _read_aviv(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """The axis is always called X; the type of experiment says what it is."""
    stated = re.search(rb"Experiment\W+Type\W+(\w+)", grid.content)
    kind = stated[1].decode() if stated else "Wavelength"
    layout = BlockLayout(("x",), x_label=kind, title=r"\$MDCNAME:(.+)", y_unit="mdeg")
    return read_blocks(layout, grid, options, limits)


def _read_gen(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """CDtool's columns have no header, and the unit is among the settings."""
    columns = ("Wavelength", "CD", "HT", "smoothed", "column 5", "column 6", "column 7")
    stated = re.search(rb"(?im)^Units\W+([\w ]+)", grid.content)
    unit = stated and units.y_unit(stated[1].decode())
    layout = BlockLayout(("wavelength",), columns, y_unit=unit or None)
    settings = {
        name: [any_number(found[1].decode())]
        for name, label in _GEN_SETTINGS.items()
        if (found := re.search(rb"(?im)^%b[ \t,;\x1f]+(-?\d+(?:[.,]\d+)?)" % label, grid.content))
    }
    parts = read_blocks(layout, grid, options, limits)
    return [replace(part, meta=pl.DataFrame(settings)) for part in parts] if settings else parts


def _blocks(*axes: str, **layout: Any) -> Callable[[CellGrid, ReadOptions, Limits], list[Spectra]]:
    return partial(read_blocks, BlockLayout(axes, **layout))


_DYE: dict[str, Any] = {"technique": "fluorescence", "assay": "dye"}
_INTRINSIC: dict[str, Any] = {"technique": "fluorescence", "assay": "intrinsic"}

QPCR = Export("qPCR", rb"well position\W[^\n]*temperature\W+fluorescence", read_table, **_DYE)
EXPORTS = (
    QPCR,
    Export(
        "Bio-Rad CFX",
        rb"(?m)^[^\w\n]{1,4}temperature\W+[a-p]\d\d?\W[^\n]*\n+[\t,;\x1f]",
        read_table,
        **_DYE,
    ),
    Export(
        "Roche LightCycler",
        rb"samplepos\W+samplename\W+prog#",
        qpcr_tables.read_lightcycler_raw,
        **_DYE,
    ),
    Export(
        "Roche LightCycler",
        rb"\A\W*x\W+[a-p]\d\d?: |x\W+[a-p]\d\d?: [^\n]*\Wx\W+[a-p]\d",
        qpcr_tables.read_lightcycler_chart,
        **_DYE,
    ),
    Export("Agilent MxPro", rb"ramp/plateau #\W", qpcr_tables.read_mxpro_rows, **_DYE),
    Export(
        "Agilent MxPro",
        rb"segment\W+\d+\W+(plateau|ramp)\W+\d+\W+well",
        qpcr_tables.read_mxpro_blocks,
        **_DYE,
    ),
    Export(
        "Applied Biosystems SDS",
        rb"sds \d[\d.,]*\W+dissociation curve",
        qpcr_tables.read_sds,
        **_DYE,
    ),
    Export("Analytik Jena qTOWER", rb"device:\W+qtower", qpcr_tables.read_qtower, **_DYE),
    Export("Agilent MxPro", rb"(?m)^\W?dissociation curve\W", read_table, **_DYE),
    Export(
        "Qiagen Rotor-Gene",
        rb"(?m)^\W?channel (cycling|melt|hrm) ",
        qpcr_tables.read_rotor_gene,
        **_DYE,
    ),
    Export(
        "NanoTemper",
        rb"cap(?:(?<= for cap)(illary)?\.? ?\d|illary[^\n]*\n([^\n]*\n)?[^\n]*time \[s\]"
        rb"|illary #\d[^\n]*\n[^\n]*temperature \[)",
        nanotemper.read_grid,
        **_INTRINSIC,
    ),
    Export("Unchained Labs UNcle", rb"temp ?: ?-?[\d.,]+, ?time ?:", uncle.read_well, **_INTRINSIC),
    Export("Aviv", rb"\$(mdcdata|summary\W)", _read_aviv, "cd"),
    Export("CDtool", rb"(?m)^\W?generic\W[^\0]*?\n\W*(high|low)\W+wavelength", _read_gen, "cd"),
    Export(
        "Synchrotron CD",
        rb";(lambda|wavelength)[^\n]*\Wcd/mdeg",
        _blocks("lambda.*", "wavelength.*", y_unit="mdeg"),
        "cd",
    ),
    Export(
        "Thermo NanoDrop",
        rb"wavelength \(nm\)\W+\d+ ?mm absorbance",
        _blocks(
            "wavelength.*",
            title=r"(.*)\n.*\d[-/.:]\d.*\nWavelength",
            names_samples=True,
            y_unit="absorbance",
        ),
    ),
    Export(
        "B&W Tek",
        rb"pixel\W+wavelength\W+wavenumber\W+raman shift",
        _blocks("raman shift", "wavelength", y_unit="counts", main="dark subtracted"),
    ),
    Export(
        "Horiba FluorEssence",
        rb"wavelength\W+s1[^\n]*\n\W?nm\W[^\n]*microamps",
        _blocks("wavelength", main="s1c / r1c"),
        "fluorescence",
    ),
    Export("Avantes", rb"wave\W+(sample\W+dark|dark\W+ref\W+sample)", _blocks("wave")),
    Export(
        "Edinburgh Instruments",
        rb"labels\W[^\n]*\n\W?type\W+\w+ scan",
        edinburgh.read_scans,
        "fluorescence",
    ),
    Export("Hitachi", rb"data points\W+nm[\t,; \x1f]+[^\t,;\x1f\n]+\W*\n", _blocks("nm")),
    Export(
        "Ocean Optics Jaz",
        rb"data<<<<<\W+w\W+d\W+r\W+s\W+p\W",
        _blocks(
            "wavelength",
            columns=("Wavelength", "dark", "reference", "raw", "processed"),
            main="processed",
        ),
    ),
    Export(
        "Wasatch ENLIGHTEN",
        rb"pixel\W+wavelength\W+wavenumber\W+processed(?![^\n]*processed)",
        _blocks("wavenumber", "wavelength", main="processed"),
    ),
    Export("SoftMax Pro", rb"##blocks=", softmax.read_plates),
)
