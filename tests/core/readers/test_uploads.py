"""Several files, zips, options and the JSON form."""

import numpy as np
import orjson
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldlight_core.base.errors import FileError, InputError, LimitError
from foldlight_core.data.packing import to_json
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.readers.arrays.json_form import read_json, to_json_form
from foldlight_core.readers.base import Limits, ReaderBugError
from tests.support.table_files import text, upload, xlsx, zipped

X = np.arange(400.0, 420, 2)


def line(positions, header=()):
    return text([*header, *([x, 3 * x] for x in positions)])


def test_axes_that_differ_by_less_than_half_a_step_become_one():
    spectra = upload(("a.txt", line(X)), ("b.txt", line(X[::-1] + 0.01)))
    assert_array_equal(spectra.axis.values, X)
    assert_allclose(spectra.values, [3 * X, 3 * X])
    assert spectra.meta.rows() == [("a", "a.txt"), ("b", "b.txt")]
    assert "half a step" in spectra.notes[0]


def test_larger_differences_need_resample_or_part():
    files = ("a.txt", line(X)), ("b.txt", line(np.arange(405.0, 430)))
    with pytest.raises(FileError, match=r"'resample'.*'part'"):
        upload(*files)
    spectra = upload(*files, resample=True)
    assert_array_equal(spectra.axis.values, np.arange(405, 419))
    assert_allclose(spectra.values, [3 * spectra.axis.values] * 2)
    assert "Resampled" in spectra.notes[0]
    for part in ("b", "b.txt", "B*", 1):
        assert upload(*files, part=part).n_points == 25


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (line(X + 100, [["Wavelength", "Abs"]]), "No range is common"),
        (line(X, [["Wavenumber", "Abs"]]), "nm.*cm-1"),
        (line(X, [["Wavelength", "%T"]]), "differ in kind"),
    ],
)
def test_unlike_files_are_not_mixed(second, cause):
    with pytest.raises(FileError, match=cause):
        upload(line(X, [["Wavelength", "Abs"]]), ("b.csv", second))


def test_files_that_share_a_header_are_named_after_themselves():
    files = [(f"{name}.csv", line(X, [["Wavenumber", "Dark subtracted"]])) for name in "ab"]
    assert upload(*files).samples == ["a", "b"]


def test_columns_of_several_tables_are_matched_by_name():
    spectra = upload("Sample,pH,1,3\na,7,1,2", ("b.csv", "sample,PH,lot,1,3\nb,7.5,x,3,4"))
    assert spectra.meta.drop("file").rows() == [("a", 7, None), ("b", 7.5, "x")]


def test_options():
    spectra = upload(line(X), name="lot 7", technique="uv", x_unit="Kelvin", x_offset=-100)
    assert_allclose(spectra.axis.values, X - 373.15)
    assert (spectra.name, spectra.technique, spectra.axis.unit) == ("lot 7", "uv", "C")
    assert upload(line(X), x_unit="1/cm").axis.unit == "cm-1"
    for option, cause in (({"channel": "CD"}, "no channel 'CD'"), ({"part": 3}, "no part 3")):
        with pytest.raises(FileError, match=cause):
            upload(line(X), **option)


def test_zips_are_opened_and_their_clutter_skipped():
    inner = zipped({"c.xlsx": xlsx(data=np.c_[X, X].tolist())})
    clutter = {"__MACOSX/run/._a.txt": b"\0\5", "run/.DS_Store": b"\0\1", "run/": ""}
    spectra = upload(zipped({"run/a.txt": line(X), **clutter, "more.zip": inner}))
    assert spectra.column("file").to_list() == ["run/a.txt", "c.xlsx"]
    with pytest.raises(FileError, match=r"run/b\.txt: On line 2"):
        upload(zipped({"run/a.txt": line(X), "run/b.txt": "1,2\n2,x\n3,4"}))


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (zipped({"a": "0" * 10**6}), Limits(unpacked_bytes=10**5), "unpacks to 1,000,000"),
        (xlsx(data=[[1, 2]]), Limits(unpacked_bytes=100), "unpacks"),
        (zipped(dict.fromkeys("abc", "1,2")), Limits(files=2), "more than 2 files"),
        (zipped(dict.fromkeys("abc", line(X))), Limits(values=25), "the limit is 25"),
        (zipped({"b": zipped({"c": zipped({"d": zipped({"e": "1,2"})})})}), Limits(), "nested"),
    ],
    ids=["zip", "workbook", "files", "values", "nesting"],
)
def test_limits(content, limits, cause):
    with pytest.raises(LimitError, match=cause):
        upload(content, limits=limits)


@pytest.mark.parametrize("as_file", [False, True])
def test_the_json_form_reads_back(as_file):
    original = Spectra.build(
        [[1, np.nan, 3], [4, 5, 6]],
        Axis(np.array([1.0, 2, 9]), "nm", breaks=(2,)),
        meta={"sample": ["007", None], "n": [1, 2], "dose": [0.5, None], "ok": [True, False]},
        channels={"HT": np.ones((2, 3))},
        channel="CD",
        technique="cd",
        y_unit="mdeg",
        name="lot 7",
    )
    content = to_json(to_json_form(original))
    again = upload(content) if as_file else read_json(content, Limits())
    assert to_json(to_json_form(again)) == content
    assert np.isnan(again.values[0, 1])


def form(**fields):
    return orjson.dumps({"axes": [{"values": [2, 1]}], "spectra": [[1, 2], [3, 4]], **fields})


def test_json_axes_are_sorted_and_converted():
    spectra = read_json(form(axes=[{"values": [303.15, 293.15], "unit": "K"}]), Limits())
    assert (spectra.axis.values.tolist(), spectra.axis.unit) == ([20, 30], "C")
    assert spectra.values.tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (form(spectra=[[1, 2], [3]]), "row 1 has 1 values"),
        (form(spectra=[[1, "2"]]), 'row 0, column 1 is "2"'),
        (form(spectra=[[1, 2], [True, 2]]), "row 1, column 0 is true"),
        (form(spectra=[[1, [2]]]), "column 1 is nested"),
        (form(spectra=[1, 2]), "row 0 must be a list"),
        (form(spectra=[]), "at least one"),
        (form(axes=[{"values": [1, None]}]), "axes.0.values"),
        (form(axes=[{"values": [1, 2], "breaks": [5]}]), "breaks"),
        (form(meta={"dose": [1, "high"]}), "'dose', row 1"),
        (form(meta={"dose": [{}, {}]}), "'dose', row 0"),
        (form(meta={"dose": [1]}), "1 values for 2 spectra"),
        (form(channels={"HT": [[1, 2]]}), "Channel 'HT'"),
        (form(colour="red"), "colour: unknown field"),
        (b'{"axes":\n[', "line 2"),
        (b"[]", "should be an object"),
    ],
)
def test_json_refusals_name_the_place(content, cause):
    with pytest.raises(InputError, match=cause):
        read_json(content, Limits())


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["образец", "контроль"]),
        ("cp1250", ["próbka żółta", "Łódź"]),
        ("gbk", ["样品一", "对照"]),
        ("cp932", ["サンプル", "対照"]),
        ("cp1252", ["5 µM", "Lösung 25°C"]),
    ],
)
def test_names_survive_their_encoding_with_a_note(encoding, names):
    rows = [["nm", *names], *([400 + n, n / 7, n / 9] for n in range(500))]
    spectra = upload(text(rows).encode(encoding))
    assert spectra.samples == names
    assert "'encoding'" in spectra.notes[0]
    assert not upload(text(rows)).notes


def test_the_option_encoding_overrules_the_guess():
    content = "nm,αβ,γδ\n400,1,2\n401,2,3\n402,3,5\n".encode("cp1253")
    assert upload(content, encoding="cp1253").samples == ["αβ", "γδ"]
    with pytest.raises(ValueError, match="no known encoding"):
        upload(content, encoding="rot13")


@pytest.mark.parametrize("column", ["id", "Lot", "Batch", "Lot number"])
def test_a_unique_id_names_the_spectra(column):
    assert upload(f"{column},400,402,404\n1,5,6,7\n2,6,8,9\n").samples == ["1", "2"]
    assert upload(f"{column},400,402,404\n7,5,6,7\n").samples == ["7"]
    assert upload(f"{column},400,402,404\n1,5,6,7\n1,6,8,9\n").find_column("sample") is None


def test_the_option_sample_names_the_spectra():
    content = "sample,vial,400,402,404\na,v1,5,6,7\nb,v2,6,8,9\n"
    spectra = upload(content, sample="Vial", sheet="sample,pH\nv2,8\nv1,7\n")
    assert spectra.samples == ["v1", "v2"]
    assert spectra.meta["pH"].to_list() == [7, 8]
    assert spectra.meta["sample (file)"].to_list() == ["a", "b"]
    with pytest.raises(InputError, match="No column 'tube'"):
        upload(content, sample="tube")


def test_a_bug_in_a_reader_is_logged_and_owned(monkeypatch, caplog):
    monkeypatch.setattr("foldlight_core.readers.tables.table.locate", lambda grid: [][0])
    with pytest.raises(ReaderBugError, match="the fault may be Foldlight's own"):
        upload("nm,a\n400,1\n401,2\n")
    assert "IndexError" in caplog.text


def test_one_files_main_channel_is_not_stacked_with_anothers_second():
    full = text([["nm", "CD", "HT", "Abs"], *([x, -5, 300, 0.5] for x in X)])
    without_cd = text([["nm", "HT", "Abs"], *([x, 310, 0.7] for x in X)])
    files = ("full.csv", full), ("part.csv", without_cd)
    with pytest.raises(FileError, match="'channel' set to 'absorbance'"):
        upload(*files)
    assert upload(*files, channel="absorbance").values[:, 0].tolist() == [0.5, 0.7]
