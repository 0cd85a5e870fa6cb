"""Simulated tables, laid out as other programs and instruments write them."""

import pytest
from numpy.testing import assert_array_equal

from foldlight_core.base.errors import FileError
from tests.support.table_files import text, upload, xlsx

AXIS = [400, 402, 404, 406]
VALUES = [[1.5, 2.5, 4.5, 3.5], [7.5, 5.5, 6.5, 9.5]]
DOWN = list(zip(AXIS, *VALUES, strict=True))
ACROSS = [[name, *row] for name, row in zip("ab", VALUES, strict=True)]
LONG = [["Well Position", "Wavelength", "Fluorescence", "Target Name"]] + [
    [name, x, y, "Target 1"] for name, *row in ACROSS for x, y in zip(AXIS, row, strict=True)
]
SETUP = [["Well", "Well Position", "Quantity"], [1, "a", 5], [2, "b", 5]]
PLAIN = [["Wavelength", "a", "b"], *DOWN]
ORANGE = [["name", *AXIS], ["string", *["continuous"] * 4], ["meta", "", "", "", ""], *ACROSS]
SECTIONS = [["* Block = 96"], [], ["[Sample Setup]"], *SETUP, [], ["[Melt Curve Raw Data]"], *LONG]

FILES = {
    "tabs, and spaces in names": text(LONG, "\t"),
    "doubled tabs": "Wavelength\t\ta\t\tb\n" + text(DOWN, "\t"),
    "qPCR sections": text([*SECTIONS, [], ["[Results]"], *SETUP], "\t"),
    "qPCR workbook": xlsx(Results=SETUP, **{"Melt Curve Raw Data": LONG}),
    "notes first": xlsx(Notes=[["pH", 7.4], ["range", 1, 2]], Data=PLAIN),
    "plate map first": xlsx(Layout=[["", 1, 2], ["A", "wt", "wt"]], Data=PLAIN),
    "Orange": text(ORANGE, "\t"),
    "R matrix": text([["sample", *(f"NIR.{x}.nm" for x in AXIS)], *ACROSS]),
    "thermometer": text([["Wavelength", "a", "b", "T° Read"], *([*row, 25] for row in DOWN)]),
    "row numbers": text([["Nr/Id", *PLAIN[0]], *([n, *row] for n, row in enumerate(DOWN))]),
    "results below": text([*PLAIN, [], ["Peak", 404, 406]]),
    "true statistics": text([["sample", *AXIS], *ACROSS, ["Mean", 4.5, 4, 5.5, 6.5]])
    + "SD,4.24,2.12,1.41,4.24\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_each_gives_the_same_spectra(kind):
    spectra = upload(FILES[kind])
    assert_array_equal(spectra.axes[0].values, AXIS)
    assert_array_equal(spectra.values, VALUES)
    assert spectra.samples == ["a", "b"]


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("Wavelength,0,0.5", ["0", "0.5"]),
        ("Wavelength,20 °C,30 °C", ["20 °C", "30 °C"]),
        ("Temperature (°C),5.5,6.5", ["5.5", "6.5"]),
        ("Temperature..C.,5 uM,10 uM", ["5 uM", "10 uM"]),
        ("Wavelength,CD,CD\nnm,mdeg,mdeg\n,wt,mut", ["wt", "mut"]),
        (",wt,wt\n,r1,r2\nwavelength,,", ["wt r1", "wt r2"]),
    ],
)
def test_conditions_name_the_columns(header, samples):
    spectra = upload(f"{header}\n{text(DOWN)}")
    assert_array_equal(spectra.values, VALUES)
    assert spectra.samples == samples
    assert spectra.axes[0].unit in ("nm", "C")


@pytest.mark.parametrize("name", ["total", "Mean", "SD"])
def test_a_sample_may_have_the_name_of_a_statistic(name):
    spectra = upload(text([["sample", *AXIS], *ACROSS, [name, 3, 1, 8, 2]]))
    assert spectra.samples == ["a", "b", name]


@pytest.mark.parametrize(
    ("place", "cell"), [(0, "about 400"), (0, "4O0"), (1, "4O2"), (2, "oops"), (3, "406*")]
)
def test_a_mistyped_position_is_refused(place, cell):
    header = [cell if index == place else x for index, x in enumerate(AXIS)]
    with pytest.raises(FileError, match=f"column {place + 2} holds"):
        upload(text([["sample", *header], *ACROSS]))


def test_metadata_beside_the_axis_may_hold_a_number():
    spectra = upload(text([["A280", *AXIS], *([0.5, *row] for row in VALUES)]))
    assert spectra.meta["A280"].to_list() == [0.5, 0.5]


def test_a_header_that_lost_its_last_cell_shifts_nothing():
    with pytest.raises(FileError, match="5 cells"):
        upload(text([["sample", *AXIS[:-1]], *ACROSS]))


@pytest.mark.parametrize(
    ("title", "header"),
    [
        ("", ["Volume (ml)", "280 [mAU]", "260 [mAU]"]),
        ("Number of data points\n", ["nm", "wt", "mutant"]),
        ("Device: qTOWER3\n", ["Temperature (°C)", "A1", "A2"]),
    ],
)
def test_a_plain_table_may_resemble_an_export(title, header):
    spectra = upload(title + text([header, *DOWN]))
    assert spectra.samples == header[1:]
    assert_array_equal(spectra.values, VALUES)


def test_a_number_with_brackets_is_no_position_beside_plain_ones():
    spectra = upload(text([["sample", "5 [mg/ml]", *AXIS], *([n, 1, *y] for n, *y in ACROSS)]))
    assert_array_equal(spectra.values, VALUES)
    assert spectra.axis.unit is None


def test_the_first_spectrum_may_be_called_sample():
    header = ["sample", *(f"{x} nm" for x in AXIS)]
    spectra = upload(text([header, ["Sample", *VALUES[0]], ["Buffer", *VALUES[1]]]))
    assert spectra.samples == ["Sample", "Buffer"]
    assert_array_equal(spectra.values, VALUES)


@pytest.mark.parametrize(
    ("settings", "unit", "scale"),
    [("X units: nM\n", "M", 1e-9), ("X unit: um\nY unit: um\n", None, 1)],
)
def test_a_stated_unit_keeps_its_case_and_is_not_the_stages(settings, unit, scale):
    axis = upload(settings + text([["x", "a", "b"], *DOWN])).axis
    assert (axis.unit, axis.values[0]) == (unit, pytest.approx(400 * scale))


def test_a_wells_row_and_column_neither_merge_wells_nor_replace_names():
    header = ["Well Row", "Well Col", "Name", *AXIS]
    named = upload(text([header, ["A", 1, *ACROSS[0]], ["A", 2, *ACROSS[1]]]))
    assert named.meta.select("sample", "well").rows() == [("a", "A1"), ("b", "A2")]
    numbered = upload(text([header, [1, 11, *ACROSS[0]], [11, 1, *ACROSS[1]]]))
    assert numbered.find_column("well") is None


def test_true_and_false_are_labels_like_any_other():
    rows = [["active", *AXIS], ["true", *VALUES[0]], ["false", *VALUES[1]]]
    assert upload(text(rows)).meta["active"].to_list() == ["true", "false"]


@pytest.mark.parametrize(("header", "first"), [("Temperature", 20), ("Temperature (°C)", 68)])
def test_fahrenheit_above_a_table_holds_unless_its_header_has_a_unit(header, first):
    rows = [[header, "a"], *zip([68, 86, 104, 122], VALUES[0], strict=True)]
    axis = upload("X units: F\n" + text(rows)).axis
    assert (axis.unit, axis.values[0]) == ("C", first)


@pytest.mark.parametrize("header", ["mAU", "Absorbance (mAU)", "Abs [mAU]"])
def test_milliabsorbance_is_not_stacked_on_absorbance(header):
    def file(name, header):
        return name, text([["Wavelength", header], *zip(AXIS, VALUES[0], strict=True)])

    alone = upload(file("first.csv", header))
    assert (alone.samples, alone.y_unit) == (["first"], "mAU")
    with pytest.raises(FileError, match="differ in kind: 'mAU', 'absorbance'"):
        upload(file("first.csv", header), file("second.csv", "Absorbance"))
