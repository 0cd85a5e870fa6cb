"""Whether a model does so little better than a guess that its answers cannot be relied on.

Under `FEWEST_SPECTRA` held-out spectra say too little, so no such model is judged.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.learning.serving.domain.limits import FEWEST_SPECTRA

_USEFUL = 1 / 1.4
"""Of a guess's error. An RPD under 1.4 is the usual mark of a calibration that cannot predict.

An error below this is enough, since a few samples can prove the skill of no model.
"""


def targets_without_skill(
    names: Sequence[str], errors: Floats, guess_errors: Floats, least_gain: Floats
) -> list[str]:
    """The held-out errors are (rows, targets); `least_gain` is the low end of the gain's interval.

    Absolute errors are compared, since one wild spectrum would decide squared ones.
    """
    if len(errors) < FEWEST_SPECTRA:
        return []
    large = np.abs(errors).sum(axis=0) > _USEFUL * np.abs(guess_errors).sum(axis=0)
    return list(compress(names, large & ~(least_gain > 0)))


def classes_without_skill(
    names: Sequence[str], kappa: float, least_kappa: float, n_held_out: int
) -> list[str]:
    """All or none. One less Cohen's kappa is the error as a share of a guess's."""
    weak = n_held_out >= FEWEST_SPECTRA and 1 - kappa > _USEFUL and not least_kappa > 0
    return list(names) if weak else []
