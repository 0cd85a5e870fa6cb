from dataclasses import replace

import numpy as np
import pytest

from foldlight_core import Axis, Spectra, analyse
from foldlight_core.analyses.supervised.cd_estimates import KINDS, LibraryFit, library
from foldlight_core.base.errors import InputError

X = library().axis.values
MYOGLOBIN = int(np.argmax(library().numbers("helix")))


def scan(values, x=X, y_unit="delta_epsilon"):
    return Spectra.build(values, Axis(x, "nm"), y_unit=y_unit)


def estimates(spectra, **spec):
    return analyse("secondary_structure", spectra, **spec).tables["estimates"]


def test_left_out_proteins_are_estimated_as_the_docs_say():
    errors = LibraryFit.over(190, 240).errors
    helix, sheet, *_ = np.sqrt(np.mean(errors**2, axis=0))
    assert helix <= 0.08
    assert sheet <= 0.09
    disordered = (library().column("disordered") == "yes").to_numpy()
    assert errors[disordered, 1].max() <= 0.15


def test_a_fine_noisy_scan_over_its_own_range():
    x = np.arange(194.6, 260, 0.2)
    values = np.interp(x, X, library().values[MYOGLOBIN])
    values += np.random.default_rng(0).normal(0, 0.3, len(x))
    row = estimates(scan(values, x)).row(0, named=True)
    assert (row["from_nm"], row["to_nm"], row["in_domain"]) == (195, 240, True)
    assert row["helix_low"] < library().numbers("helix").max() < row["helix_high"]
    assert sum(row[kind] for kind in KINDS) == pytest.approx(1)


def test_each_scan_uses_the_range_that_it_has():
    values = library().values[[MYOGLOBIN, 0, 1]]
    values[0, X < 198] = np.nan
    table = estimates(scan(values))
    assert table["from_nm"].to_list() == [198, 175, 175]
    assert table["helix"][0] == pytest.approx(estimates(scan(values[0, 23:], X[23:]))["helix"][0])


def test_units_are_converted_and_never_taken_on_trust():
    delta_epsilon = library().values[:3]
    expected = estimates(scan(delta_epsilon))["helix"]
    for unit in ("mre", None):
        found = estimates(scan(3298 * delta_epsilon, y_unit=unit))
        np.testing.assert_allclose(found["helix"], expected, atol=1e-3)
    unstated = estimates(scan(delta_epsilon, y_unit=None))
    assert not unstated["in_domain"].any()
    assert "y_unit" in unstated["outside"][0][0]

    millidegrees = scan(delta_epsilon * 3298 * 10 * 0.2 * 0.1 / 110, y_unit="mdeg")
    with pytest.raises(InputError, match="concentration and the path"):
        estimates(millidegrees)
    steps = [{"step": "cd_units", "concentration_mg_ml": 0.2, "path_cm": 0.1}]
    np.testing.assert_allclose(estimates(millidegrees, steps=steps)["helix"], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("spectra", "steps", "message"),
    [
        (scan(library().values[0, 30:], X[30:]), [], "needs 200 to 230 nm"),
        (scan(library().values[:2] * [[1], [np.nan]]), [], "row 1\\) has no readings"),
        (scan(library().values[0]), [{"step": "snv"}], "own size"),
        (replace(scan(library().values[0]), technique="ftir"), [], "Only CD scans"),
    ],
)
def test_what_the_library_cannot_answer_is_refused(spectra, steps, message):
    with pytest.raises(InputError, match=message):
        estimates(spectra, steps=steps)


@pytest.mark.parametrize(
    ("factor", "reason", "most"), [(-1, "upside down", 0), (0.25, "size", 0.05), (3, "size", 0.05)]
)
def test_a_wrong_sign_or_concentration_is_outside(factor, reason, most):
    table = estimates(scan(factor * library().values[:, X >= 190], X[X >= 190]))
    assert table["in_domain"].mean() <= most
    assert reason in table["outside"][MYOGLOBIN][0]


def test_an_ordinary_labs_noise_and_offset_pass():
    values = library().values[:, X >= 190]
    values = values + 0.2 + np.random.default_rng(0).normal(0, 0.2, values.shape)
    assert estimates(scan(values, X[X >= 190]))["in_domain"].mean() >= 0.95


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_twofold_error_in_concentration_seldom_passes_with_a_wrong_interval(factor):
    table = estimates(scan(factor * library().values[:, X >= 190], X[X >= 190]))
    helix = library().column("helix")
    missed = (helix < table["helix_low"]) | (helix > table["helix_high"])
    assert (missed & table["in_domain"]).mean() <= 0.1


def myoglobin(x):
    return np.interp(x, [*X, 250], [*library().values[MYOGLOBIN], 0])


def test_an_offset_is_read_where_proteins_have_no_signal():
    x = np.arange(190.0, 261)
    table = estimates(scan(myoglobin(x) + np.array([[0], [1.5]]), x))
    assert table["helix"][1] == pytest.approx(table["helix"][0])
    assert table["in_domain"].all()


@pytest.mark.parametrize(
    ("channel", "clear", "dark"), [("HT voltage", 300, 950), ("absorbance", 1, 4)]
)
def test_wavelengths_without_light_are_not_used(channel, clear, dark):
    x = np.arange(185.0, 251)
    lost = x < np.array([[196], [204]])
    scans = scan(myoglobin(x) * np.where(lost, 0.2, 1), x)
    table = estimates(replace(scans, channels={channel: np.where(lost, dark, clear) * 1.0}))
    sound = estimates(scan(myoglobin(x[11:]), x[11:]))

    assert table["from_nm"].to_list() == [196, 200]
    assert table["in_domain"].to_list() == [True, False]
    assert table["helix"][0] == pytest.approx(sound["helix"][0])
    assert "light reached the detector up to 203 nm" in table["outside"][1][0]


def test_one_lost_reading_is_bridged_but_a_lost_band_is_refused():
    values = library().values[[MYOGLOBIN, MYOGLOBIN]]
    values[1, X == 215] = np.nan
    assert np.ptp(estimates(scan(values))["helix"].to_numpy()) < 0.01
    with pytest.raises(InputError, match="no readings between 203 and 225 nm"):
        estimates(scan(values), steps=[{"step": "crop", "ranges": [[180, 203], [225, 240]]}])


def test_a_coarse_scan_keeps_the_reading_that_covers_200_nm():
    x = np.arange(191.0, 251, 2)
    scans = replace(scan(myoglobin(x), x), channels={"absorbance": 4.0 * (x[None] < 200)})
    assert estimates(scans)["from_nm"][0] == 199
