"""Takes one file through upload, job and saved result.

Idempotency keys come from the file's name and content, so repeating a step, even without the
journal, makes nothing twice. Nothing is ever deleted from the service.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from foldlight_client.client import Client
from foldlight_client.errors import JobError, RefusedError
from foldlight_client.files import sendable_name
from foldlight_client.shapes import SUPERSEDED, Job
from foldlight_client.watch.folder import Stamp
from foldlight_client.watch.journal import Entry, Journal
from foldlight_client.watch.results import Results
from foldlight_client.watch.spool import LARGEST_GIB, Copy

_LONGEST_PAUSE_SECONDS = 600
_LONGEST_NAME = 200
_MOST_JOBS = 10
"""For one file, so that a watcher that is started every minute cannot fill the queue."""
_FAULTS_OF_THE_DATA = ("invalid-input", "unreadable-file")


@dataclass(frozen=True)
class Recipe:
    """What to do with each file."""

    sheet: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    spec: Mapping[str, Any] | None = None
    reports: bool = False
    tags: Sequence[str] = ()


@dataclass(frozen=True)
class Sender:
    client: Client
    recipe: Recipe
    watched: Path
    journal: Journal
    results: Results

    def take(self, copy: Copy, last_try: bool) -> Entry | None:
        """What became of the file, or None if it had only been touched, renamed or moved.

        Until the `last_try`, a job that the service itself failed is raised, to be run again.
        """
        earlier = self.journal.of_file(copy.file)
        content = b"" if copy.too_large else copy.path.read_bytes()
        version, parts = _lineage(earlier, copy.stamp, content)
        entry = Entry(copy.file, copy.stamp, _digest(content), version)
        if copy.too_large:
            cause = f"The watcher sends no file over {LARGEST_GIB} GiB."
            return self._recorded(replace(entry, status="refused", message=cause))
        same = self._already_done(entry)
        if same and same.status == "done":
            kept = same.version if same.file == entry.file else version
            self._recorded(replace(same, file=entry.file, stamp=entry.stamp, version=kept))
            return None
        first = (same and self._first_sent(same, content)) or entry
        entry, answer, report = self._send(entry, first.file, content, last_try)
        as_first_saved = replace(entry, file=first.file, version=first.version)
        if first.file != entry.file and self.results.holds(as_first_saved):
            self._recorded(entry)
            return None
        if first.file != entry.file:
            entry = replace(entry, message=f"It was sent as {first.file}. {entry.message}".strip())
        for part in [*parts, *self._parts_under_old_names(entry, content)]:
            if entry.status == "done" and part.dataset:
                self._mark_superseded(part.dataset)
            self.results.set_aside(part, superseded=entry.status == "done")
        entry = replace(entry, version=self.results.free_version(entry))
        if entry.status == "done":
            self.results.save_answer(entry, answer, report)
        else:
            self.results.save_error(entry)
        if entry.status == "refused" and not entry.dataset and not self._still_holds(entry):
            self.results.keep_refused(entry, content)
        return self._recorded(entry)

    def _parts_under_old_names(self, new: Entry, content: bytes) -> list[Entry]:
        """An instrument may write the end of a file and then give it its final name."""
        return [
            old
            for old in self.journal.recent
            if old.was_done
            and old.file != new.file
            and old.stamp.size < new.stamp.size
            and _pause(old.stamp, new.stamp) <= _LONGEST_PAUSE_SECONDS
            and not (self.watched / old.file).exists()
            and _is_first_part(old, content)
        ]

    def _mark_superseded(self, dataset: str) -> None:
        try:
            self.client.update("datasets", dataset, add_tags=[SUPERSEDED])
        except RefusedError as error:
            # Someone may have deleted it, which is as good.
            if not error.about_the_request:
                raise

    def _recorded(self, entry: Entry) -> Entry:
        self.journal.record(entry)
        return entry

    def _already_done(self, new: Entry) -> Entry | None:
        """The same measurement. Two files that merely have equal content are two measurements."""
        for old in reversed(self.journal.of_content(new.sha256)):
            if not old.was_done:
                continue
            if old.file == new.file:
                if old is self.journal.of_file(new.file)[-1]:
                    return old
                continue
            # Moving keeps the time. Rotating by a copy does not, but reuses the old name.
            moved = old.stamp.modified == new.stamp.modified or (self.watched / old.file).exists()
            if moved and not self._still_holds(old):
                return old
        return None

    def _first_sent(self, entry: Entry, content: bytes) -> Entry | None:
        """The entry whose name, if it is sent again, gives the same dataset and makes no new one.

        With another sheet or other options, or once that dataset has been deleted, there is none,
        and the file goes by its present name.
        """
        alike = self.journal.of_content(entry.sha256)
        first = next(each for each in alike if each.dataset == entry.dataset)
        key = self._upload_arguments(first.file, content)["idempotency_key"]
        if key != first.upload_key or not first.dataset or self._is_gone(first.dataset):
            return None
        return first

    def _is_gone(self, dataset: str) -> bool:
        """A key without `read` cannot tell, and takes the dataset to be there."""
        try:
            self.client.dataset(dataset)
        except RefusedError as error:
            if error.status not in (403, 404):
                raise
            return error.status == 404
        return False

    def _still_holds(self, entry: Entry) -> bool:
        path = self.watched / entry.file
        try:
            stamp = Stamp.of(path)
            if stamp.size != entry.stamp.size:
                return False
            return stamp == entry.stamp or _digest(path.read_bytes()) == entry.sha256
        except OSError:
            return False

    def _send(
        self, entry: Entry, file: str, content: bytes, last_try: bool
    ) -> tuple[Entry, object, bytes | None]:
        """The outcome, with the answer and the report to save."""
        try:
            arguments = self._upload_arguments(file, content)
            name = sendable_name(file).rpartition("/")[2]
            dataset = self.client.upload((name, content), **arguments)
            key, notes = arguments["idempotency_key"], " ".join(dataset["notes"])
            entry = replace(entry, dataset=dataset["id"], upload_key=key, message=notes)
            if not self.recipe.spec:
                return replace(entry, status="done"), dataset, None
            job = self._submit({**self.recipe.spec, "dataset": dataset["id"]})["id"]
            entry = replace(entry, job=job)
            self.client.wait(job)
            result = self.client.result(job)
            report = self.client.report(job) if self.recipe.reports else None
        except RefusedError as error:
            if not error.about_the_request:
                raise
            status: Any = "failed" if entry.job else "refused"
            return replace(entry, status=status, message=str(error)), None, None
        except JobError as error:
            if not last_try and error.job["error"] and error.job["error"]["status"] >= 500:
                raise
            return replace(entry, status="failed", message=str(error)), None, None
        return replace(entry, status="done", message=result["verdict"]), result, report

    def _upload_arguments(self, file: str, content: bytes) -> dict[str, Any]:
        """The arguments of `Client.upload`, beside the file."""
        name, sheet = sendable_name(file), self.recipe.sheet
        options: dict[str, Any] = {"name": name[-_LONGEST_NAME:], **self.recipe.options}
        sheet_file = (sheet.name, sheet.read_bytes()) if sheet else None
        sheet_digest = sheet_file and _digest(sheet_file[1])
        key = _key([name, _digest(content), options, sheet_digest, *self.recipe.tags])
        return {"sheet": sheet_file, "idempotency_key": key, "tags": self.recipe.tags, **options}

    def _submit(self, spec: Mapping[str, Any]) -> Job:
        """The file's job, or a new one if that has already ended for a reason that may pass."""
        job = self.client.submit(spec, idempotency_key=_key(spec))
        for attempt in range(1, _MOST_JOBS):
            error = job["error"]
            passing = error is not None and not error["type"].endswith(_FAULTS_OF_THE_DATA)
            if not passing and job["status"] != "dismissed":
                break
            job = self.client.submit(spec, idempotency_key=_key([spec, attempt]))
        return job


def _lineage(earlier: list[Entry], stamp: Stamp, content: bytes) -> tuple[int, list[Entry]]:
    """The content's version, and its first parts, where it has grown from them."""
    if not earlier:
        return 1, []
    last = earlier[-1]
    parts = [each for each in earlier if each.version == last.version]
    paused = _pause(last.stamp, stamp) > _LONGEST_PAUSE_SECONDS
    added_later = stamp.size > last.stamp.size and paused
    is_new = added_later or _digest(content[: last.stamp.size]) != last.sha256
    # A refused file left no result, so its mended form takes its place.
    used = last.status != "refused" or any(each.dataset for each in parts)
    # Where the journal was lost, only the results that remain take up a number.
    version = 1 if last.status == "lost" else last.version + (is_new and used)
    return version, [] if is_new else [each for each in parts if _is_first_part(each, content)]


def _is_first_part(entry: Entry, content: bytes) -> bool:
    return entry.stamp.size < len(content) and _digest(content[: entry.stamp.size]) == entry.sha256


def _pause(before: Stamp, after: Stamp) -> float:
    """In seconds."""
    return (after.modified - before.modified) / 1e9


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _key(request: object) -> str:
    return "watch-" + _digest(json.dumps(request, sort_keys=True).encode())
