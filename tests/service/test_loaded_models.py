from foldlight_core import analyse
from foldlight_services import formats
from foldlight_services.loaded_models import LoadedModels
from tests.support.workloads import mixtures


def test_a_model_past_the_bound_is_kept_until_another_is_used(tmp_path):
    params = {"targets": ["amount"], "model": {"kind": "pls", "components": 2}}
    trained = [analyse("regress", mixtures(seed=seed), params=params).model for seed in (1, 2)]
    first, second = (formats.write_model(each, tmp_path)["file"] for each in trained)
    loaded, asked = LoadedModels(most_bytes=100), mixtures(3, seed=3)
    kept = loaded.read(first)
    assert loaded.read(first) is kept
    assert loaded.read(second).predict(asked).rows == trained[1].predict(asked).rows
    assert loaded.read(first) is not kept
    assert loaded.read(first).predict(asked).rows == trained[0].predict(asked).rows
