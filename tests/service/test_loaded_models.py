import weakref

import pytest

from foldlight_core import analyse
from foldlight_services import formats
from foldlight_services.loaded_models import LoadedModels
from foldlight_services.settings import MIB
from foldlight_worker import runner
from tests.support.workloads import mixtures


def test_a_model_past_the_bound_is_kept_until_another_is_used(tmp_path):
    params = {"targets": ["amount"], "model": {"kind": "pls", "components": 2}}
    trained = [analyse("regress", mixtures(seed=seed), params=params).model for seed in (1, 2)]
    first, second = (formats.write_model(each, tmp_path)["file"] for each in trained)
    loaded, asked = LoadedModels(most_bytes=100), mixtures(3, seed=3)
    kept = loaded.read(first)
    assert loaded.read(first) is kept
    loaded.drop_large(unless={first["sha256"]})
    assert loaded.read(first) is kept
    assert loaded.read(second).predict(asked).rows == trained[1].predict(asked).rows
    assert loaded.read(first) is not kept
    assert loaded.read(first).predict(asked).rows == trained[0].predict(asked).rows


@pytest.mark.parametrize(("most_bytes", "is_kept"), [(100, False), (64 * MIB, True)])
def test_only_a_small_model_outlasts_a_job_that_does_not_use_it(
    tmp_path, monkeypatch, most_bytes, is_kept
):
    params = {"targets": ["amount"], "model": {"kind": "pls", "components": 2}}
    file = formats.write_model(analyse("regress", mixtures(), params=params).model, tmp_path)[
        "file"
    ]
    loaded = LoadedModels(most_bytes)
    monkeypatch.setattr(runner, "_models", loaded)
    model = weakref.ref(loaded.read(file))
    files = formats.write_dataset(mixtures(), tmp_path)["files"]
    request = {
        "spec": {"analysis": "pca", "dataset": "ds_1"},
        "inputs": [{"ref": "ds_1", "id": "ds_1", "is_model": False, "files": files}],
        "folder": str(tmp_path),
    }
    runner.handle(request, lambda fraction: None)
    assert (model() is not None) == is_kept
