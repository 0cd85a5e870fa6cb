import os
import subprocess
import sys


def test_a_notebook_is_told_of_the_compiler_once_and_only_while_it_runs(tmp_path):
    code = (
        "import numba, numpy as np, sys, foldlight_core as fl\n"
        "spectra = fl.Spectra.build(np.ones((2, 30)), fl.Axis(np.arange(30.0), 'nm'))\n"
        "fl.analyse('preprocess', spectra, steps=[{'step': 'savgol', 'window': 7}])\n"
        "numba.njit(lambda: 'their own code is not announced')()"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", code],
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        for _ in range(2)
    )
    assert first.count("Compiling numerical code") == 1
    assert not second
