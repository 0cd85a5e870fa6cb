import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlight_core.base.errors import InputError
from foldlight_core.readers.arrays import json_matrices
from foldlight_core.readers.arrays.json_form import read_json
from foldlight_core.readers.base import Limits


@pytest.fixture(autouse=True, params=[0, 2**30], ids=["row by row", "whole"], scope="module")
def _either_way(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_matrices, "_SMALL_BYTES", request.param)
        yield


reading = (
    st.none() | st.integers(-(2**53), 2**53) | st.floats(allow_nan=False, allow_infinity=False)
)
matrix = st.lists(st.lists(reading, min_size=2, max_size=2), min_size=3, max_size=3)
name = st.lists(st.sampled_from(["[[1]]", "[[1,2]]", '"', "\\", "a"]), min_size=1).map("".join)


@given(matrix, matrix, name.filter(lambda text: len(text) < 200), st.sampled_from([None, 1]))
def test_it_reads_what_the_standard_library_wrote(values, channel, text, indent):
    form = {"name": text, "channels": {text: channel}, "axes": [{"values": [1, 2]}]}
    spectra = read_json(json.dumps(form | {"spectra": values}, indent=indent).encode(), Limits())
    assert spectra.name == text
    np.testing.assert_array_equal(spectra.values, np.array(values, float))
    np.testing.assert_array_equal(spectra.channels[text], np.array(channel, float))


@pytest.mark.parametrize(
    ("spectra", "message"),
    [
        ("[[1, 2],\n[3, 4]],\n?}", "line 3"),
        ("[[1, 2],\n[3, 4e]]}", "line 2"),
        ("[[1, 2], [3]]}", "row 1 has 1 values"),
        ("[[7]]}", "row 0 has 1 values"),
        ("[[true]]}", "row 0 has 1 values"),
        ("[[1, true]]}", "column 1 is true"),
        ("[[[1, 2]], [3, 4]]}", "row 0 has 1 values"),
        ("[[]]}", "row 0 has 0 values"),
    ],
)
def test_a_fault_is_named_at_its_place(spectra, message):
    with pytest.raises(InputError, match=message):
        read_json(f'{{"axes": [{{"values": [1, 2]}}], "spectra": {spectra}'.encode(), Limits())


def test_parsing_takes_little_more_memory_than_the_matrix(monkeypatch):
    monkeypatch.setattr(json_matrices, "_SMALL_BYTES", 0)
    values = np.random.default_rng(0).normal(size=(200, 500)).round(4)
    content = json.dumps({"axes": [{"values": list(range(500))}], "spectra": values.tolist()})
    content = content.encode()
    tracemalloc.start()
    try:
        read_json(content, Limits())
        assert tracemalloc.get_traced_memory()[1] < 2 * values.nbytes
    finally:
        tracemalloc.stop()
