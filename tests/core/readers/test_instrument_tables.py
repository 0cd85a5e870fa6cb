"""Instruments' tables that a general reading would get wrong, with simulated numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldlight_core.base.errors import FileError
from tests.support import lab_exports as lab
from tests.support.damage import damaged, refusal_allowed
from tests.support.lab_exports import NM, T, band, melt, table
from tests.support.table_files import text, upload, xlsx

A, B = band(30), band(20)
MELTS = [melt(50), melt(60)]


def mxpro():
    header = ["Segment", "Ramp/Plateau", "Ramp/Plateau #", "Well", "Dye", "Cycle #"]
    rows = [["run.mxp"], [*header, "Fluorescence", "Temperature"]]
    for well, signal in zip((1, 14), MELTS, strict=True):
        for dye, scale in (("SyprO", 1), ("FAM", 0.5)):
            rows += [[" 1", "P", " 1", well, dye, cycle, 7, 25] for cycle in range(3)]
            rows += [
                [" 2", "P", " 1", well, dye, cycle, y + scatter, x]
                for cycle, (x, y) in enumerate(table(T, scale * signal))
                for scatter in (-1, 0, 1)
            ]
    return text(rows, "\t")


def sds():
    rows = [["SDS 2.4", "Dissociation Curve", 1.0], ["Detector = dye", "Reporter = ROX"]]
    rows += [["Well", " Temperatures (Reading 1...N)"], [1, *T], [14, *T]]
    rows += [["Well", " Raw Data (Reading 1...N)"], [1, *MELTS[0]], [14, *MELTS[1]]]
    return text([*rows, ["Well", "Derivative Data"], [1, *T * 0], [14, *T * 0]], "\t")


def qtower(rise=2):
    rows = [["Title:", "run"], ["Device:", "qTOWER 3"], ["TC Protocol:", "steps", "scan", "°C"]]
    rows += [["", 1, "", 20, "02:00", 0, 0, 0, 0, 4], ["", 2, "*", 25, "00:30", 2, 30, rise, 0, 4]]
    rows += [["Melt active:", "No"], []]
    for dye, scale in (("TAMRA", 1), ("FAM", 0.5)):
        rows.append([dye, *range(1, len(T) + 1)])
        rows += [[well, *scale * y] for well, y in zip(("A1", "B2"), MELTS, strict=True)]
    return text(rows)


@pytest.mark.parametrize("export", [mxpro, sds, qtower])
def test_a_qpcr_export_gives_each_well_its_melt(export):
    run = upload(export())
    assert_array_equal(run.axis.values, T)
    assert_allclose(run.values, MELTS)
    assert (run.axis.unit, run.acquisition["assay"]) == ("C", "dye")
    assert run.samples in (["1", "14"], ["A1", "B2"])
    if export is not sds:
        assert_allclose(run.channels["FAM"], run.values / 2, atol=1e-12)
        mapped = upload(export(), sheet="well,pH\nB02,8\nA01,7\n")
        assert mapped.meta["pH"].to_list() == [7, 8]


def test_a_plate_map_fits_mxpro_blocks_and_cycles_are_no_melt():
    assert upload(lab.mxpro(), sheet="pH,1,2\nA,7,8\n").meta["pH"].to_list() == [7, 8]
    with pytest.raises(FileError, match="no melt"):
        upload(qtower(rise=0))


def test_stepone_text_is_read_from_a_worksheet_too_and_needs_both_its_tables():
    rows = [["* Block Type = 96well"], []]
    for kind, (first, second) in (("Temperature", (T, T)), ("Normalized", MELTS)):
        header = ["Well", "Well Location", "Target", "Reading"]
        rows += [[f"[Melt Region {kind} Data]"], header + [f"Reading {n}" for n in range(len(T))]]
        rows += [[1, "A1", "dye", 31, *first], [2, "A2", "dye", 31, *second], []]
    for content in (text(rows, "\t"), xlsx(export=rows)):
        assert_array_equal(upload(content).values, MELTS)
    with pytest.raises(FileError, match="into one file"):
        upload(text(rows[:7], "\t"))


def test_rotor_gene_channels_of_one_name_are_both_kept():
    rows = []
    for gain in (1, 3):
        rows += [["Channel Melt A.Blue"], ["ID", 1, 2], ["Page 1", "wt", "mutant"]]
        rows += table(T, *(gain * y for y in MELTS))
    run = upload(text(rows))
    assert_allclose(run.channels["Melt A.Blue (2)"], 3 * run.values)


PEAKS = "Peak #\tStart (nm)\tApex (nm)\tEnd (nm)\n1\t200\t222\t240\n2\t240\t250\t255\n"
ONE_SPECTRUM = [
    ("Made anew,Sample 12 Date Tuesday, March 05\ncm-1,%T\n", [A], "cm-1", "%transmittance"),
    ("##NAMES=Quartz\n##LOCALITY=Hot Springs, Arkansas, USA\n", [A], None, None),
    ("##XUNITS=1/CM\n##YUNITS=%T\n", [A], "cm-1", "%transmittance"),
    ("XAxis mode: Wavelengths\n>>>>>Begin Spectral Data<<<<<\n", [A], "nm", None),
    ("PE UV\n#HDR\n-1\n#GR\nnm\nA\n1.0\n#DATA\n", [A], "nm", "absorbance"),
    ("X-Axis,Spec.Data 1\nrel. 1/cm,CCD cts\n", [A], "cm-1", "counts"),
    ("X-Axis,K\n", [A], None, None),
    (PEAKS.replace("\t", ",") + "\nData Points\nnm,Abs\n", [A], "nm", "absorbance"),
    (">>>>>Begin Processed Spectral Data<<<<<\nW,D,R,S,P\n", [B, B, B, A], "nm", None),
    ("Wave,Sample,Dark,Reference,Scope Corrected for Dark\n", [B, B, B, A], "nm", None),
    ("Wave,Sample,Dark,Reference,Absolute irradiance\n", [B, B, B, A], "nm", None),
    ("Wave,Dark,Ref,Sample,Absorbance\n", [B, B, B, A], "nm", "absorbance"),
]


@pytest.mark.parametrize(("head", "columns", "x_unit", "y_unit"), ONE_SPECTRUM)
def test_a_spectrometers_text_gives_its_result_and_its_units(head, columns, x_unit, y_unit):
    unit_row = "[nm],[counts],[counts],[counts]\n" if head.startswith("Wave") else ""
    spectra = upload(head + unit_row + text(table(NM, *columns)))
    assert_array_equal(spectra.axis.values, NM)
    assert_array_equal(spectra.values, [A])
    assert (spectra.axis.unit, spectra.y_unit) == (x_unit, y_unit)


def test_wasatch_is_read_over_its_raman_shift():
    rows = table(range(len(NM)), NM + 600, NM, A, B)
    spectra = upload(text([["Pixel", "Wavelength", "Wavenumber", "Processed", "Raw"], *rows]))
    assert_array_equal(spectra.axis.values, NM)
    assert_array_equal(spectra.values, [A])
    assert spectra.technique == "raman"


def edinburgh():
    settings = {"Type": "Emission Scan", "Start": 200, "Step": 5, "Xaxis": "Wavelength"}
    rows = [["Labels", "a", "b"], *([name, each, each] for name, each in settings.items()), []]
    return text([*rows, *table(NM, A, B)], end=",\n")


def plate_reader(*leads):
    names = ["Well", "Content"] if len(leads) == 1 else ["Well Row", "Well Col", "Content"]
    rows = [["User: a"], [], [*names, *["Raw Data (Abs Spectrum)"] * len(NM)]]
    rows.append([*[""] * len(leads), "Wavelength [nm]", *NM])
    return text([*rows, *([*cells, "X", *y] for *cells, y in zip(*leads, (A, B), strict=True))])


def gen5():
    rows = [["Software Version", "3.12"], [], ["Read", "Scan"], ["", "Start: 200 nm,  Step: 5 nm"]]
    rows += [[], ["Scan:Spectrum"], [], ["Wavelength", "A1", "A2"], *table(NM, A, B)]
    return text([*rows, [], ["End of plate"]], "\t")


def tecan():
    rows = [["Application: Tecan i-control"], ["Wavelength Start", "", "", 200, "nm"], []]
    return xlsx(scan=[*rows, ["Wavel.", *NM], ["A1", *A], ["A2", *B], [], ["End Time:", "10:00"]])


@pytest.mark.parametrize(
    ("content", "samples"),
    [
        pytest.param(gen5(), ["A1", "A2"], id="Gen5"),
        pytest.param(tecan(), ["A1", "A2"], id="Tecan"),
        (edinburgh(), ["a", "b"]),
        (plate_reader(["A01", "A02"]), ["A01", "A02"]),
        (plate_reader("AA", "12"), ["A1", "A2"]),
    ],
)
def test_samples_keep_the_names_that_the_instrument_gave_them(content, samples):
    spectra = upload(content)
    assert_array_equal(spectra.values, [A, B])
    assert (spectra.samples, spectra.axis.unit) == (samples, "nm")


def test_a_name_merged_above_the_positions_gives_their_unit():
    rows = [["", "Wavelength"], ["Temperature", *NM], *([x, *A * x] for x in T)]
    spectra = upload(xlsx(A1=rows, A2=rows))
    assert_allclose(spectra.values, np.outer([*T, *T], A))
    assert (spectra.axis.unit, spectra.samples[-1]) == ("nm", "A2")


def test_a_second_header_under_another_name_is_no_spectrum():
    with pytest.raises(FileError, match="line 3 a second table"):
        upload(text([["FAM", *NM], ["A1", *A], ["ROX", *NM], ["A1", *B]]))


def test_cooling_below_heating_in_one_column_is_the_refolding():
    cooled = np.array([melt(45), melt(55)])
    rows = [["Temperature", "wt", "mutant"], *table(T, *MELTS), *table(T, *cooled)[::-1]]
    run = upload(text(rows))
    assert_array_equal(run.values, MELTS)
    assert_array_equal(run.channels["signal refolding"], cooled)
    with pytest.raises(FileError, match="turns back"):
        upload(text([*rows, *table(T, *MELTS)]))


def test_a_total_that_counts_the_header_too_is_no_sample():
    rows = [["sample", *NM], ["a", *A], ["b", *B], ["Total", *(NM + A + B).round(4)]]
    assert upload(text(rows)).samples == ["a", "b"]


def test_a_second_sweep_is_blamed_where_it_turns():
    rows = [["nm", "a"], *table(NM, A), *table(NM - 1, B)[::-1]]
    with pytest.raises(FileError, match=f"line {len(NM) + 3}, at 249"):
        upload(text(rows))


@pytest.mark.parametrize("export", [mxpro, sds, qtower, edinburgh])
def test_a_damaged_export_is_read_or_refused(export):
    content, rng = export().encode(), np.random.default_rng(0)
    for _ in range(40):
        with refusal_allowed():
            upload(damaged(content, rng))
