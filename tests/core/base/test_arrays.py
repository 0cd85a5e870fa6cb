import weakref

import numpy as np

from foldlight_core.base.arrays import scratch
from foldlight_core.base.threads import map_threads


def test_scratch_is_reused_within_a_thread_and_freed_with_it(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    def work(_):
        large, small = scratch((5, 5)), scratch((2, 3))
        assert small.shape == (2, 3)
        assert np.shares_memory(large, small)
        return weakref.ref(large.base)

    assert [each() for each in map_threads(work, range(4))] == [None] * 4
    assert not np.shares_memory(scratch((5, 5)), scratch((5, 5)))
