"""Stored classifiers and calibrations, and what their reports say about the spectrum."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from foldlight_core.base.errors import InputError
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.spec import analyse
from tests.support.learning import PCA_LDA, classify, mixtures, regress, with_columns

TRAIN, NEW = mixtures(150, points=120), mixtures(900, points=120, seed=1)
SAVED = Path(__file__).parent / "saved_models"


@pytest.fixture(scope="module")
def classifier():
    return classify(TRAIN, PCA_LDA[0], model=PCA_LDA[1])


@pytest.fixture(scope="module")
def calibration():
    return regress(TRAIN, [{"step": "crop", "ranges": [[920, 1700]]}], targets=["first", "second"])


def answers(result, spectra):
    return result.model.model.predict(spectra).rows


def column(rows, name):
    return np.array([row[name] for row in rows])


def test_nearly_all_valid_spectra_pass_and_foreign_ones_get_no_label(classifier, calibration):
    band = 0.5 * np.exp(-(((NEW.axis.values - 1180) / 15) ** 2))
    for result in (classifier, calibration):
        assert column(answers(result, NEW), "in_domain").mean() > 0.97
        for values in (NEW.values + 2 * band, NEW.values * 1000, NEW.values * 0):
            assert not column(answers(result, replace(NEW, values=values)), "in_domain").any()
    assert set(column(answers(classifier, replace(NEW, values=NEW.values + band)), "label")) == {
        None
    }


@pytest.mark.parametrize("samples", [3, 4, 6])
def test_a_tiny_model_takes_in_its_own_training_spectra(samples):
    spectra = mixtures(samples)
    assert column(answers(regress(spectra), spectra), "in_domain").all()


def test_a_diverse_training_set_still_turns_unrelated_spectra_away():
    rng = np.random.default_rng(0)
    # Each valid spectrum is one third its own, and each foreign one three quarters.
    shared = rng.choice([-1, 1], 30).repeat(4)
    valid, foreign = (rng.normal(level * shared, 1, (200, 120)) for level in (2**0.5, 3**-0.5))
    train = Spectra.build(valid[:150], TRAIN.axis, meta={"first": valid[:150, :4].sum(axis=1)})
    result = regress(train)
    for values, passing in ((valid[150:], 1), (foreign, 0)):
        rows = answers(result, Spectra.build(values, TRAIN.axis))
        assert column(rows, "in_domain").mean() == pytest.approx(passing, abs=0.06)


def test_a_blend_of_two_distinct_classes_is_neither():
    spectra = mixtures(150, contrast=12)
    blends = (spectra.values[0::3] + spectra.values[1::3]) / 2
    rows = answers(classify(spectra), Spectra.build(blends, spectra.axis))
    assert not column(rows, "in_domain").any()


def test_a_spectrum_alone_gets_the_answer_that_it_gets_in_a_batch(classifier):
    for index, row in enumerate(answers(classifier, NEW)[:200]):
        (alone,) = answers(classifier, NEW.take(np.array([index])))
        assert (alone["label"], alone["q"]) == (row["label"], pytest.approx(row["q"]))


def test_probabilities_match_how_often_the_label_is_right(classifier):
    rows = [row for row in answers(classifier, NEW) if row["in_domain"]]
    truth = dict(zip(NEW.samples, NEW.meta["class"], strict=True))
    right = np.mean([row["label"] == truth[row["sample"]] for row in rows])
    claimed = np.mean([row["probabilities"][row["label"]] for row in rows])
    assert claimed == pytest.approx(right, abs=0.05)
    assert sum(rows[0]["probabilities"].values()) == pytest.approx(1)


def test_intervals_cover_new_spectra(calibration):
    low, high = np.array([row["intervals"]["second"] for row in answers(calibration, NEW)]).T
    truth = NEW.numbers("second")
    assert 0.92 < ((low <= truth) & (truth <= high)).mean() < 0.99


def test_columns_are_matched_by_axis_value(calibration):
    order = np.random.default_rng(0).permutation(NEW.n_points)
    shuffled = Spectra.build(NEW.values[:, order], Axis(NEW.axis.values[order]), meta=NEW.meta)
    assert answers(calibration, shuffled) == answers(calibration, NEW)


def test_an_axis_that_covers_the_cropped_range_is_resampled_with_a_note(calibration):
    fine = mixtures(5, points=700, seed=1, noise=0)
    narrow = analyse("preprocess", fine, steps=[{"step": "crop", "ranges": [[915, 1705]]}]).dataset
    rows, notes = calibration.model.model.predict(narrow)
    assert [row["values"]["first"] for row in rows] == pytest.approx(
        fine.numbers("first"), abs=0.02
    )
    assert "Resampled" in notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"technique": "raman"}, "technique is 'raman', but the model was trained on 'ftir'"),
        ({"y_unit": "transmittance"}, "y unit is 'transmittance'"),
        ({"axes": (Axis(NEW.axis.values, "nm"),)}, "in nm, but the model needs cm-1"),
        ({"axes": (Axis(NEW.axis.values + 100, "cm-1"),)}, "cover 1000 to 1900"),
        ({"values": np.where(NEW.axis.values > 1500, np.nan, NEW.values)}, "'s0' .* no reading"),
    ],
)
def test_the_wrong_kind_of_spectrum_is_refused(calibration, change, message):
    with pytest.raises(InputError, match=message):
        answers(calibration, replace(NEW, **change))


def test_readings_that_overflow_are_refused(classifier):
    with pytest.raises(InputError, match=r"'s0'.* too large"), np.errstate(all="ignore"):
        answers(classifier, replace(NEW, values=np.full_like(NEW.values, 1e308)))


@pytest.mark.parametrize(
    "steps",
    [
        [{"step": "standardize"}],
        [{"step": "standardize"}, {"step": "anova_f", "k": 30}, {"step": "pca"}],
    ],
)
def test_exported_coefficients_give_the_prediction(steps):
    result = regress(TRAIN, steps, model={"kind": "pls", "components": 4})
    coefficients = result.linked_tables["coefficients"]
    assert coefficients["x"].to_list() == TRAIN.axis.values.tolist()
    found = NEW.values @ coefficients["coefficient"].to_numpy()
    expected = [row["values"]["first"] for row in answers(result, NEW)]
    np.testing.assert_allclose(found + result.tables["intercepts"]["intercept"][0], expected)


def test_marker_bands_are_the_bands_that_were_planted(classifier):
    assert sorted(classifier.tables["markers"]["x"][:3]) == pytest.approx(
        [1100, 1450, 1650], abs=20
    )
    assert classifier.linked_tables["importance"]["weight"].max() == 1
    for model in ("pls", "svr"):
        markers = regress(TRAIN, model={"kind": model}).tables["markers"]
        assert markers["x"][0] == pytest.approx(1000, abs=20)


def test_the_predict_job_gives_what_the_model_gives(classifier):
    spec = {"where": {"class": ["b"]}, "params": {"model": "m"}}
    table = analyse("predict", NEW, models={"m": classifier.model}, **spec).tables["predictions"]
    assert table["row"].to_list() == list(range(1, 900, 3))
    assert table["label"].to_list() == column(answers(classifier, NEW), "label")[1::3].tolist()


def test_the_predict_job_draws_labels_or_intervals(classifier, calibration):
    def drawn(result):
        return analyse("predict", NEW, models={"m": result.model}, params={"model": "m"})

    assert drawn(classifier).linked_tables["labels"]["count"].sum() == NEW.n_spectra
    ends = drawn(calibration).linked_tables["values_2"].select("low", "high").rows()
    assert ends == [tuple(row["intervals"]["second"]) for row in answers(calibration, NEW)]


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_models_saved_by_the_first_release_still_predict(name):
    """Trained on simulated spectra. Never make these again: users hold such files."""
    artifact = Artifact.load((SAVED / f"{name}.json").read_bytes())
    (first, *_), stored = artifact.model.predict(artifact.probe).rows, artifact.probe_answers[0]
    answer = "probabilities" if name == "classifier" else "values"
    assert first[answer] == pytest.approx(stored[answer])


@pytest.mark.parametrize("form", ["to_file", "to_json"])
def test_an_exported_file_predicts_with_each_rows_meta(calibration, tmp_path, form):
    (tmp_path / "model").write_bytes(getattr(calibration.model, form)())
    new = NEW.take(np.array([7, 2]))
    rows = Artifact.read(tmp_path / "model").predict(new).rows
    assert [row.pop("meta") for row in rows] == new.meta.drop("sample").to_dicts()
    assert rows == answers(calibration, new)


def test_merged_spectra_carry_only_the_meta_that_they_share():
    spectra = with_columns(mixtures(12, replicates=2), scan=[1, 2] * 12)
    model = regress(spectra, [{"step": "average", "by": "sample"}], model={"kind": "pls"}).model
    meta = {row["sample"]: row["meta"] for row in model.predict(spectra).rows}
    assert (meta["s1"]["class"], meta["s1"]["scan"]) == ("b", None)


@pytest.mark.parametrize("name", ["t2", "*", "^y$", "row", "meta"])
def test_a_users_column_name_is_only_a_name(name):
    plain = mixtures(24)
    for run, source in ((regress, "first"), (classify, "class")):
        spectra = with_columns(plain, drop=[source], **{name: plain.meta[source]})
        key = "targets" if run is regress else "target"
        found, expected = (
            run(each, **{key: [own] if run is regress else own})
            for each, own in ((spectra, name), (plain, source))
        )
        assert found.verdict == expected.verdict.replace("first", name)
        batch = analyse("predict", spectra, models={"m": found.model}, params={"model": "m"})
        row = batch.tables["predictions"].to_dicts()[0]
        assert row["meta"][name] == plain.meta[source][0]
        assert row["t2"] == answers(expected, plain)[0]["t2"]
    assert analyse("pca", spectra, params={"labels": name}).tables["scores"].height == 24


@pytest.mark.parametrize("name", ["classifier", "calibration", "pca", "secondary_structure"])
def test_models_saved_by_the_first_release_say_why_a_spectrum_is_outside(name):
    artifact = Artifact.load((SAVED / f"{name}.json").read_bytes())
    probe = artifact.probe
    noise = np.random.default_rng(0).normal(0, 10 * probe.values.std(), probe.values.shape)
    assert all(row["in_domain"] == (not row["outside"]) for row in artifact.predict(probe).rows)
    row = artifact.predict(replace(probe, values=probe.values + noise)).rows[0]
    assert not row["in_domain"]
    assert "the training spectra" in row["outside"][0]
