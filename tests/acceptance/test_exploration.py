"""Structural change, PCA, clustering and bands, through HTTP."""

import zipfile
from pathlib import PurePosixPath

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from foldlight_core.simulate.series import simulate_series
from tests.support.exploration import band, on_axis, three_classes

SNV = [{"step": "snv"}]
D2_SNV = [{"step": "savgol", "window": 9, "order": 2, "derivative": 2}, *SNV]
UNIT_LENGTH = [{"step": "normalize", "method": "vector"}]
CLIPPED_LINE = [
    {"step": "baseline", "method": "polynomial", "order": 1, "max_iter": 99, "tol": 0},
    {"step": "normalize", "method": "mean"},
]
BIOMOLECULES = {"class": ["Proteins", "Lipids", "Saccharides"]}
CARTILAGE = {"cluster": ["matrix", "lacuna", "cell"]}


def crop(*ranges):
    return [{"step": "crop", "ranges": list(ranges)}]


def test_the_fibrinogen_study_from_its_raw_files(api, shared_data):
    folder = shared_data / "melt" / "fibrinogen-uvrr-uv-cd"
    with zipfile.ZipFile(folder / "dataset_fibrinogen.zip") as archive:
        files = [(PurePosixPath(name).name, archive.read(name)) for name in archive.namelist()]

    def upload(prefix):
        own = [file for file in files if file[0].startswith(f"input{prefix}_")]
        return api.upload(*own, sheet=folder / "samples.csv")

    raman, uv, cd = map(upload, ["UVRR", "UV", "CD"])
    assert sum(each["n_spectra"] for each in (raman, uv, cd)) == 253
    result = api.run(
        "structural_change",
        raman["id"],
        steps=crop([1310, 1390], [1530, 1580], [1660, 1670], [1730, 1800], [2800, 3800]),
        extra_inputs=[{"dataset": each["id"], "steps": crop([210, 260])} for each in (uv, cd)],
        params={"over": "temperature", "series": "system", "reference": "free"},
    )
    transitions = {row["series"]: row["transition"] for row in result["tables"]["transitions"]}
    near_52 = pytest.approx(52, abs=2)
    assert transitions == {"free": near_52, "silica": near_52, "carbon": None}
    distances = pl.DataFrame(result["tables"]["distances"], infer_schema_length=None)
    last = dict(distances.filter(at=86)["series", "normalized"].rows())
    assert last == pytest.approx({"free": 1, "silica": 0.90, "carbon": 0.57}, abs=0.02)
    assert result["summary"]["clusters"] == 5
    assert result["summary"]["silhouette"] >= 0.92

    params = {"series": "system", "embed": False}
    uncropped = api.run("structural_change", cd["id"], params=params)["tables"]["transitions"]
    found = {row["series"]: (row["transition"], row["second_transition"]) for row in uncropped}
    assert found == {"free": (near_52, None), "silica": (near_52, None), "carbon": (None, None)}

    # This curve also rises over its first points, so its likelihood has two peaks.
    params = {"regions": {"amide I": [1600, 1700]}, "over": "temperature"}
    areas = api.run("bands", raman["id"], where={"system": ["silica"]}, params=params)
    assert areas["tables"]["fits"][0]["midpoint"] == pytest.approx(55, abs=1)
    assert "do not fix where" in areas["verdict"]


@pytest.fixture(scope="module")
def labelled(api, shared_data):
    uploaded = {}

    def dataset(name):
        if name not in uploaded:
            uploaded[name] = api.upload(shared_data / "labelled" / name / "spectra.csv")["id"]
        return uploaded[name]

    return dataset


@pytest.mark.parametrize(
    ("name", "percentages"),
    [
        ("cd-sp175-smp180", [83.248, 11.748, 2.351, 1.301, 0.581]),
        ("ftir-brain-tumour", [69.472, 16.919, 4.652, 3.058, 1.876]),
        ("ftir-liver-collagen", [64.024, 20.265, 6.353, 4.174, 2.459]),
        ("nir-gasoline", [72.565, 11.338, 6.954, 4.600, 1.240]),
        ("raman-biomolecules", [35.028, 12.991, 10.762, 5.882, 2.976]),
        ("raman-map-cartilage", [93.714, 2.067, 1.035, 0.801, 0.256]),
    ],
)
def test_explained_variance_of_real_spectra(api, labelled, name, percentages):
    shares = api.run("pca", labelled(name), params={"components": 5})["summary"][
        "explained_variance"
    ]
    assert 100 * np.array(shares) == pytest.approx(percentages, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "where", "steps", "k", "ward_index", "inertia"),
    [
        ("ftir-brain-tumour", {}, [], 3, 0.0281, None),
        ("ftir-liver-collagen", {}, [], 4, 0.6302, 119.681),
        ("ftir-liver-collagen", {}, SNV, 4, 0.5645, 4714.47),
        ("ftir-liver-collagen", {}, D2_SNV, 4, 0.7727, 7098.85),
        ("raman-biomolecules", BIOMOLECULES, UNIT_LENGTH, 3, 0.5708, 38.6952),
        ("raman-map-cartilage", CARTILAGE, [], 3, 0.0285, None),
        ("raman-map-cartilage", CARTILAGE, SNV, 3, 0.3460, None),
        ("raman-map-cartilage", CARTILAGE, CLIPPED_LINE, 3, 0.5399, None),
    ],
)
def test_clusters_of_real_spectra(api, labelled, name, where, steps, k, ward_index, inertia):
    def summary(method):
        params = {"method": method, "k": k, "labels": next(iter(where), "class")}
        return api.run("cluster", labelled(name), where=where, steps=steps, params=params)[
            "summary"
        ]

    assert summary("hierarchical")["adjusted_rand_index"] == pytest.approx(ward_index, abs=6e-5)
    if inertia is not None:
        assert summary("kmeans")["inertia"] == pytest.approx(inertia, rel=0.01)


def test_error_rates_on_simulated_series(api):
    rng = np.random.default_rng(0)
    at = np.linspace(20, 84, 17)
    u = (at - 20) / 64
    drifts = [u, u**2, np.sqrt(u), 1 - np.exp(-3 * u)] * 25
    truths = rng.uniform(35, 70, 100)
    steps = expit((at - truths[:, None]) / rng.uniform(0.5, 3, (100, 1)))

    def transitions(converted):
        dataset = api.upload_spectra(simulate_series(at, converted, noise=0.01, n_points=100))
        result = api.run(
            "structural_change", dataset["id"], params={"series": "series", "embed": False}
        )
        found = {row["series"]: row["transition"] for row in result["tables"]["transitions"]}
        return np.array([found[f"s{index}"] for index in range(100)], float)

    assert np.isfinite(transitions(0.8 * np.array(drifts))).mean() <= 0.05
    assert (np.abs(transitions(0.3 * np.array(drifts) + 0.6 * steps) - truths) <= 4).mean() >= 0.95


def test_a_stored_pca_checks_new_spectra(api):
    result = api.run("pca", api.upload_spectra(three_classes())["id"], params={"components": 3})
    fresh = three_classes(seed=1).values[0]
    answer = api.predict(result["model"], on_axis([fresh, fresh + band(1200)]))
    assert [each["in_domain"] for each in answer["predictions"]] == [True, False]


def test_bands_over_a_condition(api):
    at = np.arange(20.0, 92, 4)
    dataset = api.upload_spectra(simulate_series(at, expit((at - 57) / 3)))
    params = {"regions": {"sheet": [1600, 1640]}, "over": "temperature"}
    tables = api.run("bands", dataset["id"], params=params)["tables"]
    assert tables["fits"][0]["midpoint"] == pytest.approx(57, abs=0.5)
    assert len(tables["areas"]) == len(at)
    assert [peak["assignment"] for peak in tables["peaks"]] == [
        "Amide II",
        "Amide I, β-sheet",
        "Amide I, α-helix",
    ]


def test_too_many_spectra_for_a_tree_are_refused_at_submission(api):
    values = np.random.default_rng(0).normal(size=(17_001, 2))
    dataset = api.upload_spectra(on_axis(values, [1000, 1002]))
    spec = {"analysis": "cluster", "dataset": dataset["id"], "params": {"method": "hierarchical"}}
    response = api.http.post("/v1/jobs", json=spec)
    assert response.status_code == 422
    assert "kmeans" in response.json()["detail"]


@pytest.mark.parametrize(
    ("file", "steepest"),
    [("chirascan-cd-melt/sample_1.csv", 45), ("moltenprot-demo/CD_spectrum.csv", 83)],
)
def test_uncropped_cd_melts_have_one_transition(api, shared_data, file, steepest):
    dataset = api.upload(shared_data / "melt" / file)["id"]
    (row,) = api.run("structural_change", dataset, params={"embed": False})["tables"]["transitions"]
    assert (row["transition"], row["second_transition"]) == (pytest.approx(steepest, abs=2), None)
