"""The service's routes as methods."""

import logging
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any, Literal, Self, Unpack, cast
from urllib.parse import quote

from foldlight_client.errors import JobError, RefusedError
from foldlight_client.files import File, multipart, with_sheet
from foldlight_client.shapes import (
    Alias,
    Dataset,
    Event,
    Job,
    Kind,
    Model,
    Predictions,
    Result,
    Row,
    Search,
)
from foldlight_client.specs import changed, row_numbers, without_row_numbers
from foldlight_client.transport import Progress, Transport

_log = logging.getLogger("foldlight_client")


class Client:
    """`url` and `key` default to FOLDLIGHT_URL and FOLDLIGHT_KEY, then to this machine's service.

    While the service is down or busy, a request is retried for `patience` seconds. Each request
    that makes something carries an idempotency key, so a retry never makes a second one.

    `on_message` is told what a job is waiting for, such as the compiler after an install. By
    default that is logged as a warning, which Python prints on standard error.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        patience: float = 30,
        on_retry: Callable[[str], None] = lambda cause: None,
        on_message: Callable[[str], None] = _log.warning,
    ) -> None:
        self._on_message = on_message
        self._transport = Transport(url, key, patience, on_retry)
        self.url = self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def upload(
        self,
        *files: File,
        sheet: File | None = None,
        tags: Sequence[str] | None = None,
        dry_run: bool = False,
        idempotency_key: str | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        """Make one dataset of the files. `options` are `name`, `technique`, `x_unit` and so on."""
        dataset: Dataset = self._transport.json(
            "POST",
            _path("datasets"),
            params=_given(dry_run=dry_run or None, tag=tags),
            headers=_once(idempotency_key),
            progress=progress,
            **multipart(files, sheet, options),
        )
        return dataset

    def upload_spectra(self, spectra: Row, *, idempotency_key: str | None = None) -> Dataset:
        """Make a dataset from its JSON form: `axes`, `spectra`, `meta`."""
        headers = _once(idempotency_key)
        return cast(
            Dataset, self._transport.json("POST", _path("datasets"), json=spectra, headers=headers)
        )

    def dataset(self, dataset_id: str) -> Dataset:
        return cast(Dataset, self._transport.json("GET", _path("datasets", dataset_id)))

    def derive(
        self,
        *parents: str,
        sheet: File | None = None,
        idempotency_key: str | None = None,
        **request: Any,
    ) -> Dataset:
        """Join datasets, then apply the `sheet`, `set`, `where` and `exclude`, for a `reason`."""
        body = with_sheet({"from": list(parents), **request}, sheet)
        return self._create(_path("datasets", "derive"), idempotency_key, body)

    def reread(
        self,
        dataset_id: str,
        *,
        sheet: File | None = None,
        reason: str | None = None,
        tags: Sequence[str] | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Dataset:
        """Read the stored files again. `options` are an upload's, laid over the earlier ones."""
        body = with_sheet(_given(options=options, reason=reason, tags=tags), sheet)
        return self._create(_path("datasets", dataset_id, "reread"), idempotency_key, body)

    def download(self, dataset_id: str, format: Literal["csv", "json", "npz"] = "csv") -> bytes:
        """The numbers, in a form that can be uploaded again."""
        return self._bytes("datasets", dataset_id, "spectra", format=format)

    def file(self, dataset_id: str, name: str) -> bytes:
        """A file as it was uploaded, by its name or its SHA-256."""
        return self._bytes("datasets", dataset_id, "files", name)

    def run(self, analysis: str, dataset: str, **spec: Any) -> Result:
        """Submit a job, wait for it, and give its result.

        `spec` is `steps`, `params`, `seed`, `where` and `exclude`. The last two give each column,
        or "row", a list of values (None is a blank) or a range such as {"min": 6, "max": 8}.
        """
        job = self.submit({"analysis": analysis, "dataset": dataset, **spec})
        return self.result(self.wait(job["id"])["id"])

    def submit(self, spec: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        headers = _once(idempotency_key)
        return cast(Job, self._transport.json("POST", _path("jobs"), json=spec, headers=headers))

    def rerun(self, job_id: str, *, idempotency_key: str | None = None, **changes: Any) -> Job:
        """Submit a job's spec again, with changes such as another `dataset` or some `params`."""
        spec = self._transport.json("GET", _path("jobs", job_id, "spec"))
        dataset = changes.get("dataset", spec["dataset"])
        if row_numbers(spec) and not self._has_rows_of(dataset, spec["dataset"]):
            spec = without_row_numbers(spec, changes)
        return self.submit(changed(spec, changes), idempotency_key=idempotency_key)

    def _has_rows_of(self, dataset_id: str, ancestor: str) -> bool:
        """Whether it is that dataset, or a correction of it that dropped no row."""
        while dataset_id != ancestor:
            try:
                origin = self.dataset(dataset_id)["origin"] or {}
            except RefusedError as error:
                if error.status != 404:
                    raise
                return False
            if origin.get("n_dropped") != 0 or len(origin["parents"]) > 1:
                return False
            (dataset_id,) = origin["parents"]
        return True

    def wait(self, job_id: str, progress: Progress | None = None) -> Job:
        """The job, once it has succeeded. Raises `JobError` if it ends in any other way."""
        # The service answers at once when the job ends, but not when only its message changes.
        headers = {"Prefer": f"wait={1 if progress else 3}"}
        message = None
        while True:
            job: Job = self._transport.json("GET", _path("jobs", job_id), headers=headers)
            if job["status"] == "successful":
                return job
            if job["status"] in ("failed", "dismissed"):
                raise JobError(job)
            if progress:
                progress(job["progress"])
            if job["message"] and job["message"] != message:
                self._on_message(message := job["message"])

    def job(self, job_id: str) -> Job:
        return cast(Job, self._transport.json("GET", _path("jobs", job_id)))

    def cancel(self, job_id: str) -> Job:
        return cast(Job, self._transport.json("POST", _path("jobs", job_id, "cancel")))

    def result(self, job_id: str) -> Result:
        return cast(Result, self._transport.json("GET", _path("jobs", job_id, "result")))

    def report(self, job_id: str) -> bytes:
        """One self-contained HTML page."""
        return self._bytes("jobs", job_id, "report")

    def workbook(self, job_id: str) -> bytes:
        """The whole result as one Excel file."""
        return self._bytes("jobs", job_id, "workbook")

    def table_csv(self, job_id: str, name: str) -> bytes:
        return self._bytes("jobs", job_id, "tables", name, format="csv")

    def predict(
        self,
        model: str,
        *files: File,
        sheet: File | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Predictions:
        """Apply a model, by id or alias, to files. Nothing is stored."""
        path, body = _path("models", model, "predict"), multipart(files, sheet, options)
        return cast(Predictions, self._transport.json("POST", path, progress=progress, **body))

    def predict_spectra(self, model: str, spectra: Row) -> Predictions:
        path = _path("models", model, "predict")
        return cast(Predictions, self._transport.json("POST", path, json=spectra))

    def model(self, ref: str) -> Model:
        return cast(Model, self._transport.json("GET", _path("models", ref)))

    def export_model(self, ref: str, *, as_json: bool = False) -> bytes:
        return self._bytes("models", ref, "artifact", format="json" if as_json else "file")

    def import_model(
        self, file: str | PathLike[str] | bytes, *, idempotency_key: str | None = None
    ) -> Model:
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
        headers = _once(idempotency_key)
        answer = self._transport.json("POST", _path("models"), content=content, headers=headers)
        return cast(Model, answer)

    def set_alias(
        self, name: str, model: str, *, expected: str | EllipsisType | None = ...
    ) -> None:
        """With `expected`, only if it still points at that id or, for None, does not yet exist."""
        target = {"model": model} if expected is ... else {"model": model, "expected": expected}
        self._transport.send("PUT", _path("aliases", name), json=target)

    def alias(self, name: str) -> Alias:
        return cast(Alias, self._transport.json("GET", _path("aliases", name)))

    def update(
        self,
        kind: Kind,
        ref: str,
        *,
        name: str | None = None,
        tags: Sequence[str] | None = None,
        add_tags: Sequence[str] | None = None,
        remove_tags: Sequence[str] | None = None,
    ) -> None:
        """Change a name or tags. An empty name takes the name away."""
        change = _given(name=name, tags=tags, add_tags=add_tags, remove_tags=remove_tags)
        self._transport.send("PATCH", _path(kind, ref), json=change)

    def delete(self, kind: Kind | Literal["aliases"], ref: str) -> None:
        self._transport.send("DELETE", _path(kind, ref))

    def catalogue(self) -> dict[str, list[Row]]:
        """Each analysis, step, model and reader, with its JSON Schema and an example."""
        return cast(dict[str, list[Row]], self._transport.json("GET", _path("analyses")))

    def datasets(
        self, name: str | None = None, *, parent: str | None = None, **search: Unpack[Search]
    ) -> Iterator[Dataset]:
        """Newest first, like jobs and models. Pages are fetched as they are needed."""
        return self._items("datasets", name=name, parent=parent, **search)

    def jobs(
        self,
        status: str | None = None,
        analysis: str | None = None,
        dataset: str | None = None,
        **search: Unpack[Search],
    ) -> Iterator[Job]:
        return self._items("jobs", status=status, analysis=analysis, dataset=dataset, **search)

    def models(self, **search: Unpack[Search]) -> Iterator[Model]:
        return self._items("models", **search)

    def aliases(self) -> Iterator[Alias]:
        return self._items("aliases")

    def events(
        self, after: str | None = None, *, types: Sequence[str] = (), follow: bool = False
    ) -> Iterator[Event]:
        """Oldest first, from the start, an event's id or "now". `follow` waits for more."""
        headers = {"Prefer": "wait=25"} if follow else {}
        while True:
            params = _given(after=after, type=list(types), page_size=1000)
            page = self._transport.json("GET", _path("events"), params=params, headers=headers)
            yield from page["items"]
            if not page["items"] and not follow:
                return
            after = page["cursor"]

    def _create(self, path: str, idempotency_key: str | None, body: Row) -> Dataset:
        headers = _once(idempotency_key)
        return cast(Dataset, self._transport.json("POST", path, headers=headers, **body))

    def _bytes(self, *parts: str, **params: str) -> bytes:
        return self._transport.send("GET", _path(*parts), params=params).content

    def _items(self, kind: str, tags: Sequence[str] | None = None, **filters: Any) -> Iterator[Any]:
        params = _given(tag=tags, **filters)
        while True:
            page = self._transport.json("GET", _path(kind), params=params)
            yield from page["items"]
            if not page["next_page_token"]:
                return
            params |= {"page_token": page["next_page_token"], "page_size": 1000}


def _path(*parts: str) -> str:
    # Dots are escaped too, or a name such as ".." would lead to another route.
    return "/v1/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


def _given(**values: Any) -> Row:
    return {name: value for name, value in values.items() if value is not None}


def _once(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
