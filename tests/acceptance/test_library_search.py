import pytest


@pytest.mark.parametrize(
    ("stored", "asked", "first", "named", "unnamed"),
    [(488, 532, 17, 17, 0.8), (532, 1064, 10, 10, 0.3)],
)
def test_biomolecules_are_identified_across_lasers(
    api, shared_data, stored, asked, first, named, unnamed
):
    dataset = api.upload(shared_data / "labelled" / "raman-biomolecules" / "spectra.csv")["id"]
    library = api.run("library_search", dataset, where={"laser_nm": [stored]})
    search = api.run(
        "predict", dataset, where={"laser_nm": [asked]}, params={"model": library["model"]}
    )
    held = {row["label"] for row in library["tables"]["library"]}
    rows = search["tables"]["predictions"]
    unknown = [row for row in rows if row["meta"]["component"] not in held]

    assert sum(row["matches"][0]["label"] == row["meta"]["component"] for row in rows) >= first
    assert sum(row["label"] == row["meta"]["component"] for row in rows) >= named
    assert sum(row["label"] is None for row in unknown) >= unnamed * len(unknown)
    wrong = [row for row in rows if row["label"] != row["meta"]["component"]]
    assert sum(row["in_domain"] for row in wrong) <= 0.1 * len(rows)
