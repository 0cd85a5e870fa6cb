"""Makes a dataset from stored ones. The work is a parser's; the gateway only moves files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator
from sqlalchemy import Connection

from foldlight_core.base.errors import InputError
from foldlight_core.base.params import DatasetId, Params
from foldlight_core.readers.base import ReadOptions
from foldlight_core.readers.derive.request import Derivation
from foldlight_services import datasets, folding, lineage, naming
from foldlight_services.database import Database
from foldlight_services.handover import BlobFile, NewDataset, StoredBlob
from foldlight_services.naming import Name, Tags
from foldlight_services.objects import Actor, Document
from foldlight_services.uploads import Parsers, Upload
from foldlight_services.workspace import Workspace

MAX_PARENTS = 5000
_SHAPE = ("axes", "n_spectra", "y_unit", "channel")


class _Labelled(Params):
    name: Name | None = None
    """By default, the parent's, or one made from the parents' names."""
    tags: Tags = Field(default_factory=list)
    reason: Annotated[str, StringConstraints(max_length=2000)] | None = None
    """Why, for whoever finds the dataset later."""


class DeriveRequest(Derivation, _Labelled):
    """The parents are joined; then come the sheet, `set`, `where` and `exclude`, in that order."""

    parents: list[DatasetId] = Field(alias="from", min_length=1, max_length=MAX_PARENTS)
    """The datasets to join, in order."""

    @model_validator(mode="after")
    def _each_parent_once(self) -> Self:
        if len(set(self.parents)) < len(self.parents):
            twice = next(each for each in self.parents if self.parents.count(each) > 1)
            raise ValueError(f"'from' lists {twice!r} twice, which would double its spectra")
        return self


class RereadRequest(_Labelled):
    """What is left out stays as it was."""

    options: ReadOptions = Field(default_factory=ReadOptions)
    """Upload options, laid over the earlier ones."""
    keep_sheet: bool = True
    """Whether the earlier sheet applies, where no new one is sent."""


@dataclass(frozen=True)
class Deriver:
    """Each method does the slow part, and gives the step that stores the new dataset."""

    database: Database
    workspace: Workspace
    parsers: Parsers
    actor: Actor

    def derive(self, request: DeriveRequest, sent: Upload) -> Callable[[Connection], str]:
        """`sent` has the sheet, if there is one."""
        parents = datasets.summaries(self.database, self.actor.project, request.parents)
        self.parsers.limits.check_values(sum(each["n_values"] for each in parents))
        stored = [self._parts(each["id"], *datasets.CONTENT_ROLES) for each in parents]
        numbers_needed = len(parents) > 1 or request.where or request.exclude
        for parent, parts in zip(parents, stored, strict=True):
            wanted = [part for part in parts if numbers_needed or part["role"] == "outline"]
            parent["parts"] = [self.workspace.fetch(part, sent.folder) for part in wanted]
        name = request.name or _joint_name(parents)
        work = request.model_dump(mode="json", include=set(Derivation.model_fields))
        new, outcome = self.parsers.derived(sent, parents, work, name)
        if outcome.pop("shares_numbers"):
            # They are stored already, so no path is ever opened.
            shared = [part for part in stored[0] if part["role"] != "outline"]
            channels = [part["name"] for part in shared if part["role"] == "channel"]
            new["description"]["channels"] = channels
            new["files"] += [BlobFile(**part, path="", offset=0) for part in shared]
        file = parents[0]["file"] if len(parents) == 1 else None
        new["samples"] += folding.lines([file])
        origin = {"kind": "derive", "file": file}
        return partial(self._store, new, request, request.parents, origin, outcome)

    def reread(
        self, dataset_id: str, request: RereadRequest, sent: Upload
    ) -> Callable[[Connection], str]:
        old = datasets.get(self.database, self.actor.project, dataset_id)
        kept = ("file", "sheet") if request.keep_sheet and not sent.files else ("file",)
        parts = self._parts(dataset_id, *kept)
        if not any(part["role"] == "file" for part in parts):
            raise InputError(
                "This dataset was not read from files, but derived, computed or sent as JSON. "
                "Read its parent again, or correct it with 'derive'."
            )
        given = request.options.model_dump(mode="json", exclude_unset=True)
        earlier = old.get("options", {"technique": old["technique"]})
        name = request.name or request.options.name or old["name"]
        options = ReadOptions.model_validate(earlier | given | {"name": name and name[:200]})
        files = [self.workspace.fetch(part, sent.folder) for part in parts] + sent.files
        new = self.parsers.dataset(Upload(sent.folder, files, options))
        if "options" not in old and not given and not self._same_numbers(old, new):
            raise InputError(
                "The options of the first upload were not recorded, and the files read differently "
                "without them. Give them as 'options', or attach the sheet with 'derive'."
            )
        outcome = {"corrected": [dataset_id]}
        return partial(self._store, new, request, [dataset_id], {"kind": "reread"}, outcome)

    def _same_numbers(self, old: Document, new: NewDataset) -> bool:
        (values,) = self._parts(old["id"], "values")
        return any(file["sha256"] == values["sha256"] for file in new["files"]) and all(
            old[name] == new["description"][name] for name in _SHAPE
        )

    def _parts(self, dataset_id: str, *roles: str) -> list[StoredBlob]:
        return datasets.parts(self.database, self.actor.project, dataset_id, *roles)

    def _store(
        self,
        new: NewDataset,
        request: _Labelled,
        parents: list[str],
        origin: Document,
        outcome: Document,
        connection: Connection,
    ) -> str:
        lineage.hold(connection, self.actor.project, parents)
        origin = origin | {"parents": parents, "reason": request.reason, "key": self.actor.key}
        as_written = request.model_dump(mode="json", by_alias=True, exclude_unset=True)
        account = {name: each for name, each in outcome.items() if name != "corrected"}
        child = datasets.insert(
            connection, self.actor, new, origin, request.tags, account | {"request": as_written}
        )
        lineage.link(connection, child, parents, set(outcome["corrected"]))
        return child


def _joint_name(parents: list[Document]) -> str | None:
    names = [each["name"] or each["id"] for each in parents]
    name: str | None = parents[0]["name"]
    return name if len(names) == 1 else naming.of_parts(names, f"{len(names):,} datasets")
