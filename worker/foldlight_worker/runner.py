"""The subprocess that runs analyses. It sees files, never the database."""

import platform
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import orjson

from foldlight_core.base.compiling import on_compiling
from foldlight_core.data import packing
from foldlight_core.results.result import Result
from foldlight_core.spec import JobSpec, parse_spec
from foldlight_services import formats, supervised
from foldlight_services.handover import Document
from foldlight_services.loaded_models import LoadedModels
from foldlight_services.settings import MIB
from foldlight_worker.warm_ups import WARM_UPS, yield_to_the_gateway

RESULT_FORMAT = 1
_LIBRARIES = (
    "foldlight",
    "numba",
    "numpy",
    "polars",
    "pywavelets",
    "scikit-learn",
    "scipy",
    "torch",
)
_models = LoadedModels(64 * MIB)


def handle(request: dict[str, Any], progress: Callable[[float], None]) -> Document:
    spec = parse_spec(request["spec"])
    # An earlier job's model must not use up this job's memory.
    _models.drop_large(unless={source["files"][0]["sha256"] for source in request["inputs"]})
    datasets, models = {}, {}
    for source in request["inputs"]:
        if source["is_model"]:
            models[source["ref"]] = _models.read(source["files"][0])
        else:
            datasets[source["ref"]] = formats.read_dataset(source["files"])
    result = spec.run(datasets, models, progress)
    return _write(result, _provenance(spec, request["inputs"]), Path(request["folder"]))


def _write(result: Result, provenance: Document, folder: Path) -> Document:
    tables = {**result.tables, **result.linked_tables}
    head = {
        "format_version": RESULT_FORMAT,
        "verdict": result.verdict,
        "summary": dict(result.summary),
        "tables": {
            name: {"n_rows": table.height, "linked": name in result.linked_tables}
            for name, table in tables.items()
        },
        "figures": [figure.model_dump(exclude_defaults=True) for figure in result.figures],
        "notes": result.notes,
        "units": dict(result.units),
        "provenance": provenance,
    }
    model = result.model and replace(
        result.model, card=result.model.card | {"provenance": provenance}
    )
    return {
        "head": orjson.Fragment(packing.to_json(head)),
        "tables": [
            formats.write_bytes(packing.table_to_bytes(table), folder, "table", name)
            for name, table in tables.items()
        ],
        "model": model and formats.write_model(model, folder),
        "dataset": result.dataset and formats.write_dataset(result.dataset, folder),
    }


def _provenance(spec: JobSpec, inputs: list[Document]) -> Document:
    return {
        "spec": spec.model_dump(mode="json"),
        "seed": spec.seed,
        "inputs": [
            {
                "id": source["id"],
                "sha256": {
                    file["name"] or file["role"]: file["sha256"] for file in source["files"]
                },
            }
            for source in inputs
        ],
        "versions": _versions(),
    }


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


if __name__ == "__main__":
    yield_to_the_gateway()
    supervised.serve(handle, [_versions, *WARM_UPS], on_compiling)
