"""`binding`, `denaturation` and `band_fit` through HTTP, against their data's authors."""

import pytest


@pytest.mark.parametrize(
    ("titration", "at", "published"),
    [("CAP_PH5", 33, 0.81e-6), ("CAP_PH6", 47, 12.95e-6), ("USP_PH6", 49, 1.55e-6)],
)
def test_real_titrations_are_within_twice_the_published_kd(
    api, shared_data, titration, at, published
):
    dataset = api.upload(shared_data / "melt/prometheus-ntf2/titrations.csv")["id"]
    spec = {"where": {"titration": [titration]}, "params": {"protein": "13 µM", "at": at}}
    (row,) = api.run("binding", dataset, **spec)["tables"]["binding"]
    assert 0.5 < row["kd"] / published < 2
    assert row["kd_low"] < published < row["kd_high"]


@pytest.mark.parametrize(
    ("folder", "series", "tm", "others", "flags"),
    [
        ("panta-denaturant", "P006", 52.92, [385.5, 10.55, 5.175, 20.0], ["not_at_equilibrium"]),
        ("prometheus-acbp", "all", 53.24, [375.8, 5.63, 15.44, 25.42], []),
    ],
)
def test_global_fits_agree_with_the_published_ones(
    api, shared_data, folder, series, tm, others, flags
):
    dataset = api.upload(*(shared_data / "melt" / folder).glob("*.xlsx"))["id"]
    rows = api.run("denaturation", dataset)["tables"]["stability"]
    (row,) = (each for each in rows if each["series"] == series)
    assert row["tm"] == pytest.approx(tm, abs=0.5)
    assert [row[name] for name in ("dh", "dcp", "m", "dg")] == pytest.approx(others, rel=0.15)
    assert row["flags"] == flags


def test_real_amide_bands_are_fitted_closely(api, shared_data):
    dataset = api.upload(shared_data / "labelled/ftir-protein-films-50/spectra.csv")["id"]
    tables = api.run("band_fit", dataset, where={"row": {"max": 4}})["tables"]
    assert max(row["rmse"] for row in tables["fits"]) < 0.01
    assert sum(row["fraction"] for row in tables["bands"]) == pytest.approx(5)
    # These proteins are 65 to 74 % helix, and their best fits give anything from 40 to 95 %.
    assert all(row["fraction"] is None for row in tables["structure"])
