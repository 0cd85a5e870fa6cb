"""A protein lab's instruments, on simulated exports with known values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldlight_core.base.errors import FileError
from foldlight_core.spec import analyse
from tests.support import lab_exports as lab
from tests.support.damage import damaged, refusal_allowed
from tests.support.lab_exports import NM, T, band, melt
from tests.support.table_files import text, upload, xlsx, zipped

FILES = lab.one_of_each()
NANO_DSF = ("panta", "prometheus", "tycho")


@pytest.mark.parametrize("name", lab.MELTS)
def test_each_melt_export_gives_its_two_melts_and_its_assay(name):
    spectra = upload((name, FILES[name]))
    intrinsic = name.startswith(NANO_DSF)
    ends = (0.8, 1) if intrinsic else ()
    assert_array_equal(spectra.axis.values, T)
    assert_allclose(spectra.values, [melt(50, *ends), melt(60, *ends)])
    assert spectra.axis.unit == "C"
    assert spectra.acquisition["assay"] == ("intrinsic" if intrinsic else "dye")
    assert spectra.samples in (["wt", "mutant"], ["A1", "A2"], ["1", "2"])
    assert spectra.name == name.partition(".")[0]


@pytest.mark.parametrize(
    ("name", "count", "y_unit", "channel"),
    [
        ("aviv.dat", 2, "mdeg", "HT voltage"),
        ("scan.gen", 1, "delta_epsilon", "HT voltage"),
        ("scan.d01", 1, "mdeg", "HT voltage"),
        ("nanodrop.tsv", 2, "absorbance", None),
        ("bwtek.txt", 1, "counts", "dark"),
        ("avantes.txt", 1, "%reflectance", "reference"),
        ("columns.txt", 6, "absorbance", None),
        ("plate.txt", 6, "absorbance", None),
    ],
)
def test_each_spectral_export_gives_its_spectra_and_no_others(name, count, y_unit, channel):
    spectra = upload((name, FILES[name]))
    assert_array_equal(spectra.axis.values, NM)
    assert_allclose(spectra.values, [band(height) for height in (-30, -20, 1, 2, 3, 4)[:count]])
    assert spectra.y_unit == y_unit
    assert channel in spectra.channels if channel else not spectra.channels


def test_panta_keeps_its_channels_ramps_and_overview():
    run = upload(FILES["panta.xlsx"])
    assert run.meta["Denaturant"].to_list() == [0, 1.5]
    assert set(run.channels) == {"330nm", "ratio refolding", "330nm refolding"}
    assert_allclose(run.channels["330nm refolding"][1], melt(55, 900, 500))
    assert_allclose(upload(FILES["panta.xlsx"], part="refolding").values[0], melt(45, 0.8, 1))
    assert upload(FILES["tycho.xlsx"], part="Profiles_raw").samples == ["wt", "mutant"]


def test_uncle_goes_to_melt_fit_with_no_option():
    spectra = upload(FILES["uncle.xlsx"])
    assert spectra.n_spectra == 3 * len(T)
    assert_allclose(spectra.numbers("temperature")[-len(T) :], T + 0.04)
    fits = analyse("melt_fit", spectra).tables["fits"]
    assert fits["sample"].to_list() == ["mAb (A1)", "mAb (B1)", "Fab"]
    assert_allclose(fits["tm"], [50, 51, 60], atol=0.5)


def test_further_dyes_are_channels_and_typed_names_are_kept():
    assert_allclose(upload(FILES["mxpro.txt"]).channels["FAM"][1], melt(60) / 2)
    assert_allclose(upload(FILES["bio-rad.xlsx"], channel="HEX").values[0], 2 * melt(50))
    assert upload(FILES["quantstudio.xlsx"]).meta["Sample Name"].to_list() == ["wt", "m"]
    assert upload(FILES["nanodrop.tsv"]).samples == ["6 1", "7"]


def test_an_aviv_melt_has_its_reverse_scan_as_refolding():
    spectra = upload(lab.aviv("Temperature", ((T, melt(50)), (T[::-1], melt(45)[::-1]))))
    assert (spectra.n_spectra, spectra.axis.unit) == (1, "C")
    assert_allclose(spectra.channels["CD refolding"][0], melt(45))


def test_of_all_that_bio_rad_exports_only_the_melt_is_read():
    files = {
        "run -  Melt Curve Derivative Results_FRET.csv": text(lab.bio_rad(-1)),
        "run -  Melt Curve RFU Results_FRET.csv": text(lab.bio_rad()),
        "run -  Quantification Summary_0.csv": ",Well,Cq\n,A01,NaN\n",
    }
    assert_allclose(upload(zipped(files)).values, [melt(50), melt(60)])
    with pytest.raises(FileError, match="Upload Melt Curve RFU"):
        upload(next(iter(files.items())))


def test_amplification_alone_is_refused():
    sheets = lab.quantstudio_sheets()
    del sheets["Melt Curve Raw"]
    with pytest.raises(FileError, match="without its melt"):
        upload(xlsx(**sheets))
    assert upload(xlsx(**sheets), part="Amplification Data").n_points == 8
    with pytest.raises(FileError, match="no melt"):
        upload(lab.lightcycler(with_melt=False))


@pytest.mark.parametrize("name", ["aviv.dat", "nanodrop.tsv", "scan.gen", "scan.d01", "bwtek.txt"])
@pytest.mark.parametrize("position", [b"200.0", b"205.0", b"230.0", b"255.0"])
def test_a_broken_line_never_shortens_a_scan(name, position):
    position = position.replace(b".", b",") if name == "bwtek.txt" else position
    with pytest.raises(FileError, match="line"):
        upload(FILES[name].replace(position, b"x" + position, 1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_export_gives_a_dataset_or_a_refusal(name):
    rng = np.random.default_rng(0)
    for _ in range(25):
        with refusal_allowed():
            spectra = upload(damaged(FILES[name], rng))
            assert spectra.values.shape == (spectra.n_spectra, spectra.n_points)


def test_names_that_each_file_repeats_do_not_make_one_sample():
    scans = upload(("a.dat", FILES["aviv.dat"]), ("b.dat", FILES["aviv.dat"]))
    runs = upload(("a.xlsx", FILES["uncle.xlsx"]), ("b.xlsx", FILES["uncle.xlsx"]))
    assert (len(set(scans.samples)), len(set(runs.samples))) == (4, 6)


def test_pantas_own_table_names_the_capillaries_of_its_csv():
    names = ("table.tsv", "Capillary\tSample ID\n1\twt\n2\tmutant\n")
    assert upload(FILES["panta.csv"], names).samples == ["wt", "mutant"]


@pytest.mark.parametrize(
    "order", [[5, 4, 3, 2, 1, 0], [0, 2, 1, 3, 5, 4], [1, 4, 2, 5], [2, 1, 4, 5], [5, 2, 1, 4]]
)
def test_a_capillary_keeps_its_own_temperatures_wherever_its_columns_were_moved(order):
    top = ["Capillary #1 (wt)"] * 3 + ["Capillary #2 (mutant)"] * 3
    header = ["Time [s]", "Temperature [°C]", "Ratio [-]"] * 2
    rows = [top, header, *lab.table(T * 60, T, T / 100, T * 60, T + 2, (T + 2) / 50)]
    run = upload(text([row[column] for column in order] for row in rows))
    assert run.samples == ["wt", "mutant"]
    assert_allclose(run.values[:, 1:-1], np.outer([0.01, 0.02], run.axis.values[1:-1]))


def test_reversed_columns_keep_each_ramp_and_merged_cells_are_refused():
    rows = lab.panta_rows()
    run, turned = upload(text(rows)), upload(text(row[::-1] for row in rows))
    assert turned.samples == run.samples
    assert_array_equal(turned.values, run.values)
    assert_array_equal(turned.channels["330nm refolding"], run.channels["330nm refolding"])
    top, *rows = (line.split(",") for line in lab.prometheus_csv().splitlines())
    merged = [cell if column % 3 == 0 else "" for column, cell in enumerate(top)]
    with pytest.raises(FileError, match="no temperatures before it"):
        upload(text(row[::-1] for row in (merged, *rows)))
