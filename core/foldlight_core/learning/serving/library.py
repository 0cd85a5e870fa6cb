"""A library of spectra that names new ones."""

import math
from itertools import compress
from typing import Any, Literal

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.errors import listing
from foldlight_core.base.params import Array
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.learning.serving.base import Predictions, StoredModel
from foldlight_core.learning.serving.spectral import ExpectedSpectra
from foldlight_core.numerics.matching import RIVALS, best_matches, close_rivals, fingerprints
from foldlight_core.steps.pipeline import FittedStep, apply_steps


class StoredLibrary(StoredModel):
    """Gives a spectrum's best matches, and the first one's label if its score reaches the limit.

    The spectrum is in the domain only if that match also stands clear of the next ones.
    """

    kind: Literal["library"] = "library"
    expects: ExpectedSpectra
    steps: list[FittedStep]
    names: list[str]
    labels: Array
    """(entries,), ascending: each entry's place in `names`."""
    rows: Array
    """(entries,): each entry's row in the library's dataset."""
    fingerprints: Array
    """(entries, features), in single precision."""
    sketches: Array
    """(entries, points): each entry as `sketch` gives it, for overlays."""
    min_score: float
    rival_scores: Array
    """Ascending: the best scores of library spectra under labels other than their own."""
    n_matches: int

    def check(self, outline: Outline) -> None:
        self.expects.check(outline)

    def prepared(self, spectra: Spectra) -> Spectra:
        """Raw spectra on the library's axis, after its steps."""
        return apply_steps(self.steps, self.expects.conform(spectra))

    def search(self, prepared: Spectra) -> tuple[Ints, Floats]:
        """(spectra, matches): entries and scores. A spectrum with nothing to compare has NaN."""
        axis, most = prepared.axis, max(self.n_matches, 1 + RIVALS)
        queries = fingerprints(prepared.values, axis.values, stretches(axis))
        entries, scores = best_matches(queries, self.fingerprints, self.labels, most)
        scores[~queries.any(axis=1)] = np.nan
        return entries, scores

    def predict(self, spectra: Spectra) -> Predictions:
        prepared = self.prepared(spectra)
        entries, scores = self.search(prepared)
        rivals = len(self.rival_scores)
        chances = (1 + rivals - np.searchsorted(self.rival_scores, scores[:, 0])) / (1 + rivals)
        close = close_rivals(self.fingerprints, entries, scores)
        columns = self.labels[entries], self.rows[entries], scores, close, chances
        rows = []
        for index, (sample, labels, own, found, tied, chance) in enumerate(
            zip(prepared.samples, *(each.tolist() for each in columns), strict=True)
        ):
            if math.isnan(found[0]):
                answer = _no_answer(prepared.values[index])
            else:
                answer = self._answer(labels, own, found, tied, chance)
            rows.append({"sample": sample, **answer})
        return Predictions(rows, prepared.notes)

    def _answer(
        self,
        labels: list[int],
        rows: list[int],
        scores: list[float],
        close: list[bool],
        chance: float,
    ) -> dict[str, Any]:
        names, matched, outside = [self.names[k] for k in labels], scores[0] >= self.min_score, []
        if not matched:
            outside.append(
                f"Nothing in the library matches: the best score is {scores[0]:.3f}, "
                f"and a match needs {self.min_score:.3f}."
            )
        elif any(close):
            outside.append(
                f"It matches {listing([names[0], *compress(names[1:], close)])} about equally "
                "well. It may be any of them, a mixture, or a relative that the library lacks."
            )
        listed = zip(names[: self.n_matches], scores, rows, strict=False)
        return {
            "in_domain": not outside,
            "outside": outside,
            "label": names[0] if matched else None,
            "p_value": chance,
            "matches": [
                {"label": name, "score": score, "library_row": row} for name, score, row in listed
            ],
        }


def _no_answer(values: Floats) -> dict[str, Any]:
    fault = "has missing readings" if np.isnan(values).any() else "shows no bands to compare"
    outside = [f"The spectrum {fault}."]
    return {"in_domain": False, "outside": outside, "label": None, "p_value": None, "matches": []}
