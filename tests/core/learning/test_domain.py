"""What a stored model refuses to answer, and why, on simulated spectra with a known truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2

from foldlight_core import Artifact, Axis, Spectra, analyse, read
from foldlight_core.learning.serving.domain.bands import Bins
from foldlight_core.learning.serving.domain.limits import chi_squared_limit

X = np.arange(600.0, 1800, 2)
SNV, PLS = [{"step": "snv"}], {"kind": "pls", "components": 6}


def band(centre, width=10):
    return np.exp(-(((X - centre) / width) ** 2) / 2)


def raman(n, seed, amounts=(0.2, 0.4), shift=0, bands=1, glow=1, noise=0.004):
    """The classes differ only by 4 cm-1 in one band, under fluorescence twenty times as high."""
    rng = np.random.default_rng(seed)
    moved, amount = np.arange(n) % 2, rng.uniform(*amounts, n)
    values = np.array([band(1003 + shift + 4 * each) for each in moved])
    values += amount[:, None] * band(1300 + shift) + band(1450 + shift, 18) + band(1660 + shift, 22)
    values *= bands * rng.lognormal(0, 0.03, (n, 1))
    values += glow * 20 * rng.lognormal(0, 0.4, (n, 1)) * band(500, 700)
    values += rng.normal(0, noise, values.shape)
    meta = {"class": np.array(["low", "high"])[moved], "amount": amount}
    return Spectra.build(values, Axis(X, "cm-1"), meta=meta)


def stored(analysis, spectra, steps=(), **params):
    result = analyse(analysis, spectra, steps=list(steps), params=params)
    return Artifact.load(result.model.to_file())


@pytest.fixture(scope="module")
def models():
    train = raman(120, 0)
    return {
        "classifier": stored("classify", train, model={"kind": "pls_da", "components": 3}),
        "calibration": stored("regress", train, targets=["amount"], model=PLS),
        "pca": stored("pca", train, components=4),
    }


def passing(rows):
    assert all(row["in_domain"] == (not row["outside"]) for row in rows)
    return np.mean([row["in_domain"] for row in rows])


def widths(rows):
    return np.ptp([row["intervals"]["amount"] for row in rows], axis=1)


def covered(rows):
    low, high = np.array([row["intervals"]["amount"] for row in rows]).T
    truth = np.array([row["meta"]["amount"] for row in rows])
    return (low <= truth) & (truth <= high)


@pytest.mark.parametrize("kind", ["classifier", "calibration", "pca"])
def test_every_kind_passes_valid_spectra_and_names_a_failed_acquisition(models, kind):
    valid = raman(200, 1)
    assert passing(models[kind].predict(valid).rows) >= 0.95
    failures = [
        (raman(20, 2, bands=0), "lacks the bands"),
        (raman(20, 2, bands=0, glow=0, noise=1), "lacks the bands"),
        (replace(valid, values=np.full_like(valid.values, 7)), "lacks the bands"),
        (replace(valid, values=-valid.values), "upside down"),
        (replace(valid, values=1000 * valid.values), "another unit"),
    ]
    for spectra, reason in failures:
        assert all(reason in row["outside"][0] for row in models[kind].predict(spectra).rows)


def test_a_shift_is_measured_and_refused_only_where_it_matters(models):
    rows = models["classifier"].predict(raman(100, 1, shift=5)).rows
    low = rows[::2]
    assert all(row["probabilities"]["high"] > 0.5 for row in low)
    assert {row["label"] for row in low} == {None}
    assert float(low[0]["outside"][0].split()[4]) == pytest.approx(5, abs=0.3)
    assert "cm-1 too high" in low[0]["outside"][0]
    slight = models["classifier"].predict(raman(100, 1, shift=0.3)).rows
    assert np.mean([row["label"] == row["meta"]["class"] for row in slight]) > 0.9


def test_a_weak_spectrum_passes_only_a_model_that_ignores_size():
    train, new = raman(80, 0, glow=0), raman(50, 1, glow=0)
    weak = replace(new, values=new.values / 4)
    rows = stored("regress", train, targets=["amount"], model=PLS).predict(weak).rows
    assert passing(rows) < 0.2
    assert covered([row for row in rows if row["in_domain"]]).all()
    assert float(rows[0]["outside"][0].split()[2]) == pytest.approx(0.25, abs=0.03)
    rows = stored("regress", train, SNV, targets=["amount"], model=PLS).predict(weak).rows
    assert passing(rows) > 0.9


def test_a_harmless_difference_passes_with_a_wider_interval(models):
    usual = models["calibration"].predict(raman(200, 1)).rows
    noisier = models["calibration"].predict(raman(200, 1, noise=0.0055)).rows
    assert passing(noisier) > 0.9
    assert np.median(widths(noisier)) > 1.05 * np.median(widths(usual))
    assert covered(noisier).mean() > 0.93
    rows = models["calibration"].predict(raman(50, 1, noise=0.03)).rows
    assert passing(rows) < 0.1
    assert any("noisier" in reason for reason in rows[0]["outside"])


def test_values_beyond_the_range_on_the_card_are_outside(models):
    model = models["calibration"]
    assert model.card["range"]["amount"] == pytest.approx([0.2, 0.4], abs=0.01)
    rows = model.predict(raman(30, 1, amounts=(0.48, 0.6))).rows
    assert all("beyond the calibrated range" in row["outside"][-1] for row in rows)


def test_a_judgement_does_not_depend_on_the_batch(models):
    kinds = [raman(150, 1, **own) for own in ({}, {"shift": 1}, {"noise": 0.02}, {"bands": 0})]
    batch = Spectra.build(np.vstack([each.values for each in kinds]), Axis(X, "cm-1"))
    rows = models["calibration"].predict(batch).rows
    for at in range(0, 600, 37):
        (alone,) = models["calibration"].predict(batch.take(np.array([at]))).rows
        assert alone["outside"] == rows[at]["outside"]
        assert alone["intervals"]["amount"] == pytest.approx(rows[at]["intervals"]["amount"])


def test_too_few_spectra_is_said_everywhere():
    three = raman(3, 0)
    result = analyse("pca", three)
    assert "too few to set limits" in result.verdict
    assert (result.summary["t2_limit"], result.summary["q_limit"]) == (None, None)
    assert passing(result.model.predict(three).rows) == 1
    rows, notes = result.model.predict(raman(5, 1, bands=0))
    assert "too few to set limits" in notes[0]
    assert all("too few to set limits" in row["outside"][-1] for row in rows)
    assert stored("regress", raman(6, 0), targets=["amount"]).card["limits"] is None


@pytest.mark.parametrize("points", [1, 2, 5, 19, 20, 45])
def test_a_few_measurements_side_by_side_are_checked_too(points):
    rng = np.random.default_rng(points)
    amount = rng.uniform(1, 2, 260)
    values = 3 + amount[:, None] * rng.uniform(1, 2, points) + rng.normal(0, 0.02, (260, points))
    spectra = Spectra.build(values, Axis(np.arange(points) + 1.0), meta={"amount": amount})
    model, new = stored("regress", spectra[:60], targets=["amount"]), spectra[60:]
    assert passing(model.predict(new).rows) >= 0.9
    assert passing(model.predict(replace(new, values=-new.values)).rows) == 0


def test_a_parabola_is_shifted_back_exactly_on_an_uneven_axis():
    axis = np.cumsum(np.random.default_rng(0).uniform(1, 2, 50))
    back = Bins.of([Axis(axis)]).shifted_back((axis[None] - 3.3) ** 2, np.array([3.3]))
    np.testing.assert_allclose(back[0, :-4], axis[:-4] ** 2)


def mixtures(amounts, seed):
    """Five substances in these (rows, 5) amounts, each of which varies by 7 %."""
    rng = np.random.default_rng(seed)
    pure = np.array([band(centre, 25) for centre in (750, 950, 1150, 1350, 1600)])
    values = amounts * rng.lognormal(0, 0.07, amounts.shape) @ pure
    return Spectra.build(values + rng.normal(0, 0.004, values.shape), Axis(X, "cm-1"))


def test_a_class_between_two_known_ones_gets_no_label():
    def of(share, n, seed):
        return mixtures(np.tile([1 + 0.8 * share, 1.8 - 0.8 * share, 1, 1, 1], (n, 1)), seed)

    values = np.vstack([of(0, 60, 0).values, of(1, 60, 1).values])
    train = Spectra.build(values, Axis(X, "cm-1"), meta={"class": np.repeat(["a", "b"], 60)})
    model = stored("classify", train, model={"kind": "pls_da", "rule": "lda", "components": 3})
    assert passing(model.predict(of(0, 200, 2)).rows + model.predict(of(1, 200, 3)).rows) >= 0.95
    rows = model.predict(of(0.5, 200, 4)).rows
    assert passing(rows) <= 0.1
    assert any("between the classes" in "".join(row["outside"]) for row in rows)


@pytest.mark.parametrize("freedom", [3, 20])
def test_the_limit_of_a_class_is_the_quantile_of_chi_squared(freedom):
    held_out = 7 * np.random.default_rng(0).chisquare(freedom, 5000)
    assert chi_squared_limit(held_out, 0.99) == pytest.approx(7 * chi2.ppf(0.99, freedom), rel=0.12)


def test_a_pca_of_few_spectra_passes_their_like():
    shares = [
        passing(
            analyse("pca", mixtures(np.ones((12, 5)), seed))
            .model.predict(mixtures(np.ones((100, 5)), 100 + seed))
            .rows
        )
        for seed in range(10)
    ]
    assert np.mean(shares) >= 0.95


def test_a_pca_does_not_refuse_a_move_that_is_slight_beside_its_first_component(shared_data):
    gasolines, rows = read(shared_data / "labelled/nir-gasoline/spectra.csv"), []
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(len(gasolines))
        model = analyse("pca", gasolines.take(order[:33])).model
        rows += model.predict(gasolines.take(order[33:])).rows
    assert passing(rows) >= 0.95


@pytest.mark.parametrize(
    ("analysis", "params"),
    [("classify", {"model": {"kind": "lda"}}), ("regress", {"targets": ["amount"], "model": PLS})],
)
def test_a_model_that_only_guesses_has_no_domain(analysis, params):
    train = raman(60, 0)
    shuffled = replace(train, meta=train.meta.sample(fraction=1, shuffle=True, seed=0))
    rows = stored(analysis, shuffled, **params).predict(raman(10, 1)).rows
    assert all("no better than guessing" in row["outside"][-1] for row in rows)
    assert all(row.get("label") is None and not row["in_domain"] for row in rows)


def test_one_target_without_skill_leaves_the_others_their_answers():
    train = raman(60, 0)
    both = train.meta.with_columns(luck=np.random.default_rng(0).normal(size=60))
    model = stored("regress", replace(train, meta=both), targets=["amount", "luck"], model=PLS)
    rows, notes = model.predict(raman(20, 1))
    assert passing(rows) >= 0.9
    assert "guessing for 'luck'" in notes[0]


def test_a_level_between_known_ones_gets_no_label_among_many_other_variations():
    def levels(amounts, seed):
        rng = np.random.default_rng(seed)
        others = np.array([band(centre, 15) for centre in np.linspace(650, 1500, 18)])
        values = rng.lognormal(0, 0.05, (len(amounts), 18)) @ others
        values += (amounts + rng.normal(0, 0.01, len(amounts)))[:, None] * band(1700, 15)
        values += rng.normal(0, 0.002, values.shape)
        return Spectra.build(values, Axis(X, "cm-1"), meta={"class": amounts.astype(str)})

    known = np.tile([0.5, 0.62], 100)
    model = stored("classify", levels(known, 0), model={"kind": "knn"})
    assert passing(model.predict(levels(known, 1)).rows) >= 0.95
    assert passing(model.predict(levels(np.full(100, 0.56), 2)).rows) <= 0.25
