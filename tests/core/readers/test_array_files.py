"""MATLAB and npz files."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from foldlight_core.base.errors import FileError, LimitError
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.readers.arrays.matlab import MatlabReader
from foldlight_core.readers.arrays.matlab_elements import checked_variables
from foldlight_core.readers.arrays.npz import NpzReader, write_npz
from foldlight_core.readers.base import Limits, ReadOptions, Source
from tests.support.instrument_files import X, Y, cell, dataset_object, matlab, npz, parts, read

either = pytest.mark.parametrize("write", [matlab, npz])


@either
def test_a_lone_matrix_loads_as_it_is(write):
    found = read(write(a=Y))
    assert found.values.tolist() == Y.tolist()
    assert (found.axis.values[0], found.axis.unit) == (1, None)


@either
@pytest.mark.parametrize("matrix", [Y, Y.T])
def test_an_axis_is_known_by_its_name_and_other_vectors_are_metadata(write, matrix):
    found = read(write(a=matrix, wavenumbers=X, dose=[1, 2, 4], sample=["007", "b", "c"]))
    assert found.values.tolist() == Y[:, ::-1].tolist()
    assert found.axis.unit == "cm-1"
    assert found.meta.select("sample", "dose").rows() == [("007", 1), ("b", 2), ("c", 4)]


@either
@pytest.mark.parametrize("variables", [{"x": X, "y": Y[0]}, {"both": np.c_[X, Y[0]]}])
def test_one_spectrum(write, variables):
    found = read(write(**variables))
    assert (found.axis.values[0], found.values.tolist()) == (1606, [Y[0, ::-1].tolist()])


@either
@pytest.mark.parametrize("variables", [{"a": Y, "b": Y + 1, "v": X}, {"a": Y.T, "v": X}])
def test_ambiguous_variables_need_naming(write, variables):
    with pytest.raises(FileError, match="'part'"):
        read(write(**variables))
    assert read(write(**variables), part=["a", "v"]).values.tolist() == Y[:, ::-1].tolist()
    with pytest.raises(FileError, match="no variable 'w'"):
        read(write(**variables), part=["a", "w"])


def test_dataset_object():
    found = read(matlab(compressed=True, set=dataset_object(), other=np.eye(3)))
    assert (found.values.tolist(), found.axis.unit) == (Y[:, ::-1].tolist(), "cm-1")
    assert found.samples == ["007", "b", "c"]
    assert found.numbers("temperature").tolist() == [20, 30, 40]
    assert found.meta["batch"].to_list() == ["old", "new", "old"]
    assert found.meta["included"].to_list() == [True, False, True]


def test_one_of_several_dataset_objects():
    content = matlab(a=dataset_object(), b=dataset_object())
    with pytest.raises(FileError, match=r"'a', 'b'.*'part'"):
        read(content)
    assert read(content, part="b").n_spectra == 3


def test_fields_of_a_structure():
    found = read(matlab(run={"counts": Y, "wl": X, "name": cell(["a", "b", "c"])}))
    assert found.meta["run.name"].to_list() == ["a", "b", "c"]
    assert found.axis.values[0] == 1606


def test_matlab_73_says_how_to_save():
    with pytest.raises(FileError, match="-v7"):
        read(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400))


def test_opaque_objects_are_named():
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    names = b"".join(element(1, each) for each in (b"results", b"MCOS", b"table"))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + names + element(14, b""))
    with pytest.raises(FileError, match="Only MATLAB can open the objects 'results'"):
        read(matlab() + opaque)


def test_checks_pass_the_files_that_scipy_is_tested_on():
    paths = list(
        (Path(scipy.io.matlab.__file__).parent / "tests" / "data").glob("test*_[67].*.mat")
    )
    sources = [Source(path.name, path.read_bytes()) for path in paths if "hdf5" not in path.name]
    assert len(sources) > 50
    for source in filter(MatlabReader().recognises, sources):
        assert checked_variables(source.content, Limits())[0].startswith(b"MATLAB")


def test_an_element_of_the_wrong_type_is_refused_before_scipy_sees_it():
    content = bytearray(matlab(a=Y))
    content[-Y.nbytes - 8] = 14
    with pytest.raises(FileError, match="corrupt"):
        read(bytes(content))


def test_packed_variables_are_held_to_the_limit():
    packed = zlib.compress(struct.pack("<II", 14, 10**6) + bytes(10**6))
    bombs = {
        MatlabReader: matlab() + struct.pack("<II", 15, len(packed)) + packed,
        NpzReader: npz(a=np.zeros((400, 400))),
    }
    for reader, content in bombs.items():
        with pytest.raises(LimitError):
            reader().read(Source("a", content), ReadOptions(), Limits(unpacked_bytes=10**5))


def test_a_flood_of_empty_cells_is_refused(monkeypatch):
    monkeypatch.setattr("foldlight_core.readers.arrays.matlab_elements._MOST_ELEMENTS", 1000)
    empties = struct.pack("<II", 14, 0) * 1001
    with pytest.raises(LimitError, match="too many cells"):
        read(matlab() + struct.pack("<II", 14, len(empties)) + empties)


def test_objects_are_never_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    objects = np.array([Touch()], object)
    with pytest.raises(FileError, match="never unpickled"):
        read(npz(a=objects))
    assert any("never unpickled" in note for note in read(npz(a=objects, b=Y)).notes)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    "axes", [[Axis(X[::-1], "nm", (7,))], [Axis(np.arange(6.0), "cm-1"), Axis(np.arange(8.0))]]
)
def test_a_written_npz_reads_back_whole(axes):
    meta = {"sample": ["007", None, "é"], "n": [1, 2, None], "t": [1.0, 2.0, 3.0]}
    details = {
        "technique": "cd", "y_unit": "mdeg", "channel": "CD", "name": "lot 7",
        "acquisition": {"scans": [1, {"a": None}]}, "notes": ("Cropped.",),
    }  # fmt: skip
    values = np.where(Y > 0.9, np.nan, Y)
    spectra = Spectra.build(values, *axes, meta=meta, channels={"HT/V": -Y}, **details)
    (found,) = parts(write_npz(spectra))
    np.testing.assert_equal([vars(axis) for axis in found.axes], [vars(axis) for axis in axes])
    np.testing.assert_equal((found.values, found.channels), (values, {"HT/V": -Y}))
    assert found.meta.equals(spectra.meta)
    assert found.meta.schema == spectra.meta.schema
    assert {name: getattr(found, name) for name in details} == details


def test_a_second_dataset_object_holds_the_reference_values():
    labels = cell([np.empty(0), np.empty(0)], [np.array(["oil ", "fat "]), np.empty(0)])
    values = {"data": np.array([[1.0, 4], [2, 5], [3, 6]]), "axisscale": 0, "label": labels}
    found = read(matlab(propvals=values, spectra=dataset_object()))
    assert found.samples == ["007", "b", "c"]
    assert found.meta["fat"].to_list() == [4, 5, 6]


CUBE = np.random.default_rng(0).random((3, 4, len(X)))


@either
@pytest.mark.parametrize("cube", [CUBE, np.moveaxis(CUBE, -1, 0)])
@pytest.mark.parametrize("stage", [{}, {"x": np.arange(3.0), "y": np.arange(4.0)}])
def test_a_map_has_its_spectra_along_the_axis_and_not_along_the_stage(write, cube, stage):
    spectra = read(write(cube=cube, k=np.sort(X), **stage))
    np.testing.assert_array_equal(spectra.axis.values, np.sort(X))
    np.testing.assert_array_equal(spectra.values, CUBE.reshape(12, -1))


@either
def test_a_cube_with_two_axes_is_not_taken_for_a_map(write):
    with pytest.raises(FileError, match="unclear which variable holds the axis"):
        read(write(signal=CUBE, pump=np.arange(1600.0, 1604), probe=X))


@either
def test_a_few_spectra_beside_many_are_not_dropped_as_reference_values(write):
    columns = CUBE.reshape(12, -1).T
    with pytest.raises(FileError, match="unclear which variable holds the spectra"):
        read(write(samples=columns[:, :2], standards=columns, wl=X))
