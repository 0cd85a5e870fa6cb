"""Uploading, finding, viewing and correcting datasets, on screen."""

import numpy as np
from playwright.sync_api import expect

from foldlight_core.data.spectra import Axis, Spectra
from tests.support.commands import awkward_plate, plate_csv
from tests.support.gallery import AWKWARD
from tests.support.lab_exports import panta

SPECTRUM = "nm,absorbance\n250,0.1\n260,0.5\n270,0.3\n280,{}\n"


def levels(names, **meta):
    """Flat spectra, each at the height of its row's number."""
    values = np.repeat(np.arange(len(names))[:, None], 5, axis=1)
    return Spectra.build(values, Axis(np.arange(5.0), "nm"), meta={"sample": names, **meta})


def test_a_dropped_folder_is_read_again_once_its_file_is_mended(console, tmp_path):
    page, folder = console.page, tmp_path / "day 1"
    (folder / "later").mkdir(parents=True)
    (folder / ".DS_Store").write_bytes(bytes(range(256)))
    (folder / "a.csv").write_text(SPECTRUM.format(0.2))
    (folder / "later" / "b.csv").write_text(SPECTRUM.format(0.4).replace("270", "260"))
    console.drop("Spectra", folder)
    expect(page.get_by_role("alert")).to_contain_text("b.csv")
    (folder / "later" / "b.csv").write_text(SPECTRUM.format(0.4))
    console.click("Read again")
    console.is_at("day 1 (2 files)")
    assert console.saved("day 1/later/b.csv").decode() == SPECTRUM.format(0.4)
    assert [row["280.0 nm"] for row in console.saved_rows()] == ["0.2", "0.4"]


def test_a_chosen_file_that_has_changed_is_asked_for_again(console, tmp_path):
    page, path = console.page, tmp_path / "scan.csv"
    path.write_bytes(bytes(range(256)))
    page.get_by_label("Spectra", exact=True).set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("scan.csv")
    path.write_text(SPECTRUM.format(0.2))
    with page.expect_file_chooser() as asked:
        console.click("Read again")
    expect(page.get_by_role("alert")).to_contain_text("has changed on the disk")
    asked.value.set_files(path)
    console.is_at("scan")


def test_a_refusal_follows_the_user_who_left_the_page(console):
    page, held = console.page, []
    page.route("**/v1/datasets", lambda route: held.append(route))
    with page.expect_request("**/v1/datasets"):
        console.choose("Spectra", "junk.bin", bytes(range(256)))
    console.follow("Jobs")
    console.is_at("Jobs")
    held[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("junk.bin was not read")


def test_the_list_is_searched_and_sorted_and_back_keeps_it(console):
    page = console.page
    for number in range(60):
        console.api.upload((f"run {number}.csv", SPECTRUM.format(number).encode()))
    page.reload()
    console.click("Name")
    expect(console.column("Name").first).to_have_text("run 0")
    console.click("Show more")
    console.follow("run 59")
    console.click("Rename or tag")
    page.get_by_label("Tags").fill('kept, "a, b"')
    page.get_by_label("Name").first.fill("the last")
    page.keyboard.press("Enter")
    console.is_at("the last")
    page.go_back()
    expect(console.column("Name")).to_have_count(60)
    expect(page.get_by_role("link", name="the last")).to_be_in_viewport()
    console.field("Search").fill("RUN 1")
    expect(console.column("Name")).to_have_text([f"run {n}" for n in (1, *range(10, 20))])
    console.field("Search").fill("")
    console.follow("a, b")
    expect(console.column("Name")).to_have_text(["the lastkepta, b"])


def test_labels_and_rows_are_corrected_and_the_lineage_is_shown(console):
    page, wells = console.page, [f"{row}{column}" for row in "AB" for column in (1, 2, 3)]
    console.open("datasets", console.api.upload_spectra(levels(wells, dose=[1] * 6))["id"])
    console.well("B3").click()
    console.click("Correct or combine")
    expect(page.get_by_role("status")).to_contain_text("1 spectrum: B3")
    place = page.locator(".js-plotly-plot").evaluate(
        """plot => {
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.l2p(2), box.y + yaxis._offset + yaxis.l2p(1)];
        }"""
    )
    page.mouse.move(*place)
    expect(page.locator(".hovertext")).to_contain_text("A2")
    page.mouse.click(*place)
    expect(console.field("Leave out row 1")).to_be_checked()
    console.field("dose of row 2").fill("2.50")
    console.click("Add a rule")
    console.field("Column to set").fill("lot")
    console.field("Value to set").fill("1.10")
    console.field("Name").fill("mended")
    console.field("Reason").fill("bubbles")
    console.click("Save as a new dataset")
    console.is_at("mended")
    lineage = page.locator(".card", has_text="Lineage")
    for words in ("bubbles", "2 spectra", 'Changed "dose" in 1 row'):
        expect(lineage).to_contain_text(words)
    rows = [(row["sample"], float(row["dose"]), row["lot"]) for row in console.saved_rows()]
    assert rows == [("A1", 1, "1.10"), ("A3", 2.5, "1.10"), ("B1", 1, "1.10"), ("B2", 1, "1.10")]
    lineage.get_by_role("link").click()
    expect(page.get_by_role("note")).to_contain_text("The newer one is mended")

    console.follow("Datasets")
    expect(page.get_by_text("superseded")).to_be_visible()
    for box in page.get_by_role("checkbox").all():
        box.check()
    console.click("Combine the ticked datasets")
    console.click("Save as a new dataset")
    expect(page.locator(".card", has_text="Lineage").get_by_role("link")).to_have_count(2)
    assert len(console.saved_rows()) == 10


def test_names_stay_text_and_a_sheet_follows_a_reload(console, tmp_path):
    page, names = console.page, [*AWKWARD, "[red]z[/red]"]
    console.drop("Spectra", awkward_plate(tmp_path))
    expect(console.curves()).to_have_count(5)
    for name in names:
        expect(page.locator(".overlay")).to_contain_text(name)
    page.reload()
    console.click("Correct or combine")
    rows = "".join(f"{name},{index % 2}\n" for index, name in enumerate(names))
    console.choose("Sample sheet", "sheet.csv", f"sample,<i>lot\n{rows}".encode())
    console.click("Save as a new dataset")
    console.is_at("<b>plate (v2)")
    expect(page.locator(".card", has_text="About")).to_contain_text("<i>lot")
    assert page.locator("b, i").count() == 0


def test_the_files_are_read_again_with_other_options(console):
    console.choose("Spectra", "plate.csv", plate_csv(["A1", "A2"])[0])
    console.click("Correct or combine")
    console.unfold("Read the original files")
    console.field("X offset").fill("5")
    console.click("Read again")
    console.is_at("plate (v2)")
    expect(console.page.locator(".card", has_text="About")).to_contain_text("25 to 95 °C")


def test_every_well_of_a_384_well_plate_is_shown(console):
    wells = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
    roles = ["control" if well.endswith("24") else "test" for well in wells]
    console.open("datasets", console.api.upload_spectra(levels(wells, role=roles))["id"])
    expect(console.curves()).to_have_count(384)
    expect(console.page.locator(".plate-map button")).to_have_count(384)
    expect(console.well("P24")).to_have_attribute("title", "P24: control")


def test_another_channel_is_viewed_and_saved(console):
    console.choose("Spectra", "panta.xlsx", panta())
    console.field("Channel").select_option("330nm")
    expect(console.page.locator(".overlay .ytitle")).to_have_text("330nm")
    console.field("Channel to download").select_option("330nm")
    first = console.saved_rows("Download CSV of")[0]
    assert round(float(next(cell for name, cell in first.items() if name.endswith(" C")))) == 900
