"""Why a spectrum is outside a model's domain, in words."""

import math

from foldlight_core.base.errors import listing
from foldlight_core.learning.serving.domain.limits import FEWEST_SPECTRA

NO_BANDS = "It lacks the bands that the model knows: a blank, noise, or another substance."
INVERTED = "It is upside down: with its sign changed it is like the training spectra."
BETWEEN_CLASSES = "It lies between the classes or beyond them, and is typical of none."
NO_SKILL = (
    "In validation the model did little or no better than guessing, so none of its answers can be "
    "relied on."
)

# Clauses, for `harmful`.
BACKGROUND = "Its background is unlike that of similar training spectra"
FEATURES = "It has features that the training spectra lack"
NOISE = "It is noisier than the training spectra"


def shifted(shift: float, unit: str | None) -> str:
    way = "high" if shift > 0 else "low"
    return f"Its bands lie about {abs(shift):.2g} {unit or 'axis units'} too {way}"


def sized(logarithm: float) -> str:
    return f"It is {math.exp(logarithm):.3g} times the size of similar training spectra"


def harmful(clauses: list[str]) -> list[str]:
    if len(clauses) == 1:
        return [f"{clauses[0]}, and that changes the answer."]
    return [*(f"{each}." for each in clauses), "Together, these change the answer."]


def unlike(n_classes: int) -> str:
    known = "any one class" if n_classes > 1 else "the training spectra"
    return f"Its bands are unlike those of {known}."


def no_skill_for(targets: list[str]) -> str:
    return (
        f"In validation the model did little or no better than guessing for {listing(targets)}, "
        "so those values say little about a sample."
    )


def too_few(n_spectra: int) -> str:
    return (
        f"The model was trained on {n_spectra} spectra, too few to set limits (that takes "
        f"{FEWEST_SPECTRA}), so it accepts only what differs from them no more than they differ "
        "among themselves."
    )
