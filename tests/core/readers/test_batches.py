"""Many files of one layout give exactly what each gives by itself."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldlight_core.base.errors import FileError, LimitError
from foldlight_core.readers import upload as uploading
from foldlight_core.readers.base import Limits
from tests.support.table_files import upload

X = np.arange(400.0, 460, 2.5)
PLAIN_HEADS = [
    "",
    "Wavelength (nm){d}Abs\n",
    "Data from run{n}.txt\nDate: 2024-03-0{n} 10:00\n\n>>>>>Begin<<<<<\n",
    "Taken {d}on day {n}\nWavenumber (cm-1){d}Transmittance\n",
    "#Wave{d}#Intensity\n",
    "Temperature (K){d}Sample\n",
]
HEADS = [*PLAIN_HEADS, "nm{d}lot {n}\n", "x{d}y\ncm-{n}{d}a.u.\n", "T{d}2{n} °C\n", "x{d}id\n"]
HEADS += ["##XUNITS=cm-{n}\n##YUNITS=Transmittance\n", "T{d}a\nX unit: K\n\n"]
SLIPS = [
    lambda text, d: text.replace("410", "411"),
    lambda text, d: text.replace("\n420", "\n\n420"),
    lambda text, d: text.replace("\n420", f"{d}1\n420"),
    lambda text, d: text.replace("\n420", "e\n420"),
    lambda text, d: text.replace("\n420", "e999\n420"),
    lambda text, d: text.replace("\n420", "\n# paused\n420"),
    lambda text, d: text.replace("\n", "\r\n"),
    lambda text, d: text.replace(".", ","),
    lambda text, d: text[: len(text) * 3 // 4],
    lambda text, d: f"{text}Total{d}3\n",
]


def written(readings, head="", delimiter="\t", mark=".", number=0, form="{:.4f}", x=X, footer=""):
    lines = (f"{a:g}{delimiter}{form.format(b)}\n" for a, b in zip(x, readings, strict=True))
    body = "".join(lines).replace(".", mark)
    return f"{number}.txt", head.format(d=delimiter, n=number) + body + footer


def outcome(files, **options):
    try:
        got = upload(*files, **options)
    except FileError as error:
        return str(error)
    described = got.axis.unit, got.y_unit, got.technique, got.notes, got.acquisition, got.channel
    return got.values.tobytes(), got.axis.values.tobytes(), got.meta.rows(named=True), described


@pytest.mark.parametrize("head", PLAIN_HEADS)
@pytest.mark.parametrize(("delimiter", "mark"), ["\t.", ",.", ";,", "\t,", ("   ", ".")])
def test_only_the_first_file_of_a_kind_is_read_by_itself(monkeypatch, head, delimiter, mark):
    readings = np.random.default_rng(0).random((6, len(X))).round(4)
    read, alone = uploading._read, []
    monkeypatch.setattr(uploading, "_read", lambda *given: alone.append(1) or read(*given))
    files = [written(y[::-1], head, delimiter, mark, n, x=X[::-1]) for n, y in enumerate(readings)]
    spectra = upload(*files)
    assert_array_equal(spectra.values, readings)
    assert spectra.samples == list("012345")
    assert len(alone) == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_batch_gives_what_its_files_give_one_by_one(monkeypatch, seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(25):
        head, x = pick(*HEADS), pick(X, X[::-1], X[::2], X - 400)
        delimiter, mark = pick("\t.", ",.", ";,", ";.", "\t,", " .", " ,", (", ", "."), "|.")
        form, footer = pick("{:.4f}", "{:.3f}", "{:.3e}", "{:9.2f}"), pick("", "", "\nEnd\n")
        files = []
        for number in range(6):
            y = rng.random(len(x)) * pick(1, 1, 1, 1, 90, -5000)
            own = pick(*[form] * 6, "{:.0f}", "{:.3f}")
            name, text = written(y, head, delimiter, mark, number, own, x, footer)
            files.append((name, pick(*SLIPS)(text, delimiter) if rng.random() < 0.1 else text))
        options = pick({}, {"resample": True}, {"x_offset": 3}, {"decimal": mark}, {"part": "x"})
        together = outcome(files, **options)
        with monkeypatch.context() as patch:
            patch.setattr(uploading, "read_batches", lambda *_: {})
            assert together == outcome(files, **options), files


def test_a_fault_in_a_batch_names_its_file_and_line():
    files = [written(X, number=n) for n in range(5)]
    files[3] = ("3.txt", files[3][1].replace("405.0000", "4-5"))
    with pytest.raises(FileError, match=r"3\.txt: On line 3, column 2 holds '4-5'"):
        upload(*files)
    with pytest.raises(LimitError):
        upload(*[written(X, number=n) for n in range(5)], limits=Limits(values=100))
