"""The console, driven as a user drives it."""

import csv
import io
import json
import re
import uuid
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import open_page
from tests.support.server import until

expect.set_options(timeout=45_000)

# The browser logs each refusal and each lost request; the tests look for them on the screen.
_NETWORK = re.compile(r"Failed to load resource: .*(status of 4\d\d|ERR_FAILED)")


class Console:
    def __init__(self, page, api):
        self.page, self.api = page, api

    def sign_in(self, key):
        self.page.get_by_label("Key").fill(key)
        self.page.get_by_label("Key").press("Enter")

    def open(self, *parts):
        self.page.goto(f"{self.api.url}/#/{'/'.join(parts)}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def field(self, name):
        """A control, or a group of them."""
        return self.page.get_by_label(name, exact=True).filter(visible=True).first

    def unfold(self, title):
        self.page.locator("summary", has_text=title).click()

    def choose(self, zone, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.get_by_label(zone, exact=True).first.set_input_files(file)

    def drop(self, zone, *paths):
        """Drag files or folders from the disk, as the window system would."""
        box = self.page.locator(".zone", has_text=zone).first.bounding_box()
        place = {"x": box["x"] + 20, "y": box["y"] + 20}
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})

    def is_at(self, title):
        expect(self.page.locator("h1").first).to_have_text(title)

    def well(self, name):
        return self.page.get_by_role("group", name="Plate").get_by_label(name, exact=True)

    def curves(self):
        return self.page.locator(".overlay .scatterlayer .js-line")

    def report(self):
        # Each failed try of an `expect` describes the whole page, which takes seconds.
        self.page.wait_for_selector("article[data-drawn=all]")
        return self.page.get_by_role("article", name="Report")

    def saved(self, button):
        with self.page.expect_download() as download:
            self.click(button)
        return download.value.path().read_bytes()

    def saved_rows(self, button="Download CSV"):
        text = self.saved(button).decode()
        assert text.startswith("\ufeff"), "Excel needs the byte order mark"
        return list(csv.DictReader(io.StringIO(text[1:])))

    def spec(self):
        """What the form would send."""
        self.click("Edit as JSON")
        written = json.loads(self.field("Job spec").input_value())
        self.click("Back to the form")
        return written

    def column(self, header):
        """The cells under a header of the page's first table."""
        table = self.page.locator("table").first

        def headers():
            # Read once: the page may be drawn anew between a look and a second one.
            found = table.locator("th").all_text_contents()
            return header in found and found

        place = until(headers, 30).index(header)
        return table.locator(f"tbody td:nth-child({place + 1})")


@contextmanager
def signed_in(browser, api):
    """In a project of its own, and saying yes to every question."""
    user = api.with_new_key(f"lab-{uuid.uuid4().hex[:8]}", ["read", "write", "admin"])
    page, faults = open_page(browser, api.url, width=1280)
    console = Console(page, user)
    console.questions = []
    page.on("dialog", lambda asked: (console.questions.append(asked.message), asked.accept()))
    try:
        page.goto(api.url)
        console.sign_in(user.key)
        console.is_at("Datasets")
        yield console
    finally:
        page.close()
    assert [each for each in faults if not _NETWORK.match(each)] == []
