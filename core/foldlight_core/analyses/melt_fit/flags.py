"""What is wrong with a well, as codes for programs and in words for people."""

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Mask
from foldlight_core.melt.plate import Plate

REASONS = {
    "no_transition": "No transition stands out from the noise and the drift.",
    "too_few_readings": "There are too few readings to fit.",
    "near_edge": "A transition is too near an end of the range for its baseline to be measured.",
    "poor_fit": "The model does not follow this curve well; compare Tm with the inflection.",
    "saturated": "The detector reached its limit; the readings from there on were left out.",
    "spikes": "Spikes within the transition were left out.",
    "weak": (
        "The transition is slight beside the noise, those of the other wells, or a change the "
        "other way."
    ),
    "jump": "The signal jumps within 1 °C, which is more like a bubble or a change of gain.",
    "dye_fading": (
        "If the signal is a dye's, this is its fading and no melt. Set 'model' to 'dye' if it is, "
        "and set 'direction' if it is not."
    ),
    "other_transition": "The plate's main transition is missing here; this Tm is of another.",
    "blank": "This well is marked as a blank, and should have no melt.",
    "replicate_outlier": "Tm is far from that of the other replicates.",
}


def find_flags(plate: Plate, controls: Mask, blanks: Mask) -> dict[str, Mask]:
    melts, found = plate.melts, plate.melts.count > 0
    return {
        "no_transition": ~(found | melts.near_edge | melts.too_short | melts.saturated),
        "too_few_readings": melts.too_short,
        "near_edge": melts.near_edge,
        "poor_fit": melts.poor_fit,
        "saturated": melts.saturated,
        "spikes": melts.spiked,
        "weak": melts.weak,
        "jump": melts.jump,
        "dye_fading": melts.dye_fading,
        "other_transition": found & ~plate.has_main & ~controls,
        "blank": found & blanks,
    }


def flag_columns(flags: dict[str, Mask]) -> pl.DataFrame:
    """`flags` for programs and `reason` for people."""
    codes = np.column_stack(list(flags.values())) @ (1 << np.arange(len(flags)))
    distinct, which = np.unique(codes, return_inverse=True)
    lists = [[name for bit, name in enumerate(flags) if code >> bit & 1] for code in distinct]
    reasons = [" ".join(map(REASONS.__getitem__, names)) or None for names in lists]
    schema = pl.Schema({"flags": pl.List(pl.String), "reason": pl.String()})
    return pl.DataFrame({"flags": lists, "reason": reasons}, schema)[which]
