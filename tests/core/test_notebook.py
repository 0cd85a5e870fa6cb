import html
import subprocess
import sys

import numpy as np
import pytest

import foldlight_core as fl
from foldlight_core.base.errors import InputError
from foldlight_core.simulate.melts import simulate_plate


def test_a_folder_is_read_with_the_sheet_that_lies_in_it(tmp_path):
    for index, name in enumerate(["a", "b"]):
        (tmp_path / f"{name}.csv").write_text(f"nm,y\n300,{index}\n301,5\n302,6\n")
    (tmp_path / ".hidden").write_bytes(b"\0\1")
    (tmp_path / "map.csv").write_text("file,buffer\na.csv,PBS\nb.csv,Tris\n")
    spectra = fl.read(tmp_path, sheet=tmp_path / "map.csv", technique="uv")
    assert spectra.values.tolist() == [[0, 5, 6], [1, 5, 6]]
    assert spectra.column("buffer").to_list() == ["PBS", "Tris"]
    assert spectra.technique == "uv"
    with pytest.raises(InputError, match="techniqe: unknown field"):
        fl.read(tmp_path / "a.csv", techniqe="uv")


def test_spectra_have_a_length_slices_and_a_short_repr():
    plate = simulate_plate()
    assert len(plate) == 96
    assert plate[1:3].samples == ["A2", "A3"]
    assert plate[-1].rows.tolist() == [95]
    np.testing.assert_array_equal(plate[plate.rows < 2].values, plate.values[:2])
    assert "96 × 141 points, 20 to 90 C" in repr(plate)
    assert len(repr(plate)) < 200


def test_arrays_in_kelvin_give_the_same_tm_and_numpy_may_choose_the_rows():
    plate = simulate_plate()[:6]
    built = fl.Spectra.build(plate.values, fl.Axis(plate.axis.values + 273.15, "K"))
    fits = fl.analyse("melt_fit", built, exclude={"row": np.arange(2)}).tables["fits"]
    np.testing.assert_allclose(fits["tm"], plate.numbers("true_tm")[2:], atol=0.5)
    with pytest.raises(TypeError, match="`read` for files"):
        fl.analyse("melt_fit", "plate.csv")


def test_a_result_shows_itself():
    result = fl.analyse("melt_fit", simulate_plate()[:6])
    assert repr(result).startswith(result.verdict)
    assert len(repr(result)) < 2000
    page = html.unescape(result._repr_html_())
    assert "<td>A6</td>" in page
    assert result.figures[0].title in page


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("", "numpy"),
        ("fl.analyse('preprocess', fl.Spectra.build([1], fl.Axis([1]))).report()", "foldlight_api"),
    ],
)
def test_it_loads_no_more_than_it_needs(code, unwanted):
    script = f"import sys, foldlight_core as fl\n{code}\nprint({unwanted!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
