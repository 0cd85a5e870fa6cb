"""The subprocess that reads uploads, derives datasets, and predicts or checks large inputs.

A corrupt or huge input cannot stall the gateway from here.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from foldlight_core.base.errors import LimitError
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.readers.arrays.json_form import read_json
from foldlight_core.readers.base import Limits, ReadOptions, Source
from foldlight_core.readers.derive.derivation import derive
from foldlight_core.readers.derive.parents import Parent
from foldlight_core.readers.derive.request import Derivation
from foldlight_core.readers.upload import read_upload
from foldlight_services import formats, handover, supervised
from foldlight_services.loaded_models import LoadedModels
from foldlight_services.predictions import Question
from foldlight_services.settings import MIB

MAX_TEXT = 10_000
"""Characters in a name or a cell of metadata. Results and reports repeat such text many times."""

_Data = TypeVar("_Data", bound=Outline)
_models = LoadedModels(64 * MIB)


def handle(request: dict[str, Any], progress: Callable[[float], None]) -> object:
    folder, files = Path(request["folder"]), request["files"]
    if "spec" in request:
        # Only here: an idle parser is a third smaller without the analyses.
        from foldlight_core.spec import parse_spec

        parts = formats.parts_of(files)
        outlines = {part.name: part.outline() for part in parts if part.role == "outline"}
        models = {file["name"]: _models.read(file) for file in files if file["role"] == "artifact"}
        parse_spec(request["spec"]).check(outlines, models)
        return None
    if "derivation" in request:
        return _derive(request, folder)
    if files[0]["role"] == "artifact":
        return formats.write_model(Artifact.read(files[0]["path"]), folder)
    spectra = check_texts(_read(request))
    if "question" in request:
        answer = Question(**request["question"]).answer(_models.read(request["model"]), spectra)
        (folder / "answer").write_bytes(answer)
        return str(folder / "answer")
    return formats.write_dataset(spectra, folder)


def check_texts(spectra: _Data) -> _Data:
    """For new data only: what was stored before there was a limit must still open."""
    over = f"over the limit of {MAX_TEXT:,} characters"
    for name in (*spectra.meta.columns, *getattr(spectra, "channels", ())):
        if len(name) > MAX_TEXT:
            raise LimitError(f"The name that begins {name[:40]!r} is {over}.")
    if spectra.meta.estimated_size() <= MAX_TEXT:
        return spectra
    for column in spectra.meta.select(pl.col(pl.String).str.len_chars() > MAX_TEXT):
        if column.any():
            raise LimitError(
                f"The text in column {column.name!r}, row {column.arg_max()} is {over}."
            )
    return spectra


def _read(request: dict[str, Any]) -> Spectra:
    sources: dict[str, list[Source]] = {}
    for file in request["files"]:
        sources.setdefault(file["role"], []).append(Source(file["name"], handover.content(file)))
    limits = Limits(**request["limits"])
    if "json" in sources:
        return read_json(sources["json"][0].content, limits)
    sheet = sources["sheet"][0] if "sheet" in sources else None
    return read_upload(sources["file"], sheet, ReadOptions(**request["options"]), limits)


def _derive(request: dict[str, Any], folder: Path) -> object:
    """Each parent's parts begin with its outline."""
    parts = {each["id"]: formats.parts_of(each["parts"]) for each in request["parents"]}
    parents = [
        Parent(each["id"], each["name"], each["file"], parts[each["id"]][0].outline())
        for each in request["parents"]
    ]

    def load(parent: Parent) -> Spectra:
        own = parts[parent.id]
        # Each mapped file holds a descriptor, of which a process has about a thousand.
        if len(parents) > 1:
            own = [own[0], *(replace(part, source=part.content()) for part in own[1:])]
        return formats.dataset_of(own)

    sheets = (Source(file["name"], handover.content(file)) for file in request["files"])
    asked, limits = Derivation(**request["derivation"]), Limits(**request["limits"])
    derived = derive(parents, load, asked, next(sheets, None), limits)
    changed = [derived.data.column(change["column"]) for change in derived.changes]
    check_texts(replace(derived.data, meta=pl.DataFrame(changed)))
    new = formats.write_dataset(replace(derived.data, name=request["name"]), folder)
    return new, {
        "shares_numbers": not isinstance(derived.data, Spectra),
        "changes": derived.changes,
        "n_dropped": derived.n_dropped,
        "corrected": derived.corrected,
    }


def _warm_up() -> None:
    read_upload([Source("warm.csv", b"Temperature,A1,A2\n20,1,2\n21,2,3\n22,3,5\n")])


if __name__ == "__main__":
    supervised.serve(handle, [_warm_up])
