"""What a structural change found, in words."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from foldlight_core.analyses.structural_change.curves import Course
from foldlight_core.base.arrays import Floats
from foldlight_core.numerics.transition import MIN_CONDITIONS
from foldlight_core.results.trends import condition_text

_MOST_SERIES = 6
"""More are counted, not described."""


@dataclass(frozen=True)
class Verdict:
    course: Course
    vectors: Floats
    over: str
    named: bool
    """Whether a column names the series."""

    def text(self, transitions: pl.DataFrame, curve: Floats, reference: str) -> str:
        if len(transitions) > _MOST_SERIES:
            count = transitions["transition"].count()
            sentences = [f"{count} of {len(transitions)} series have a transition."]
        else:
            names = self.course.series
            moved = {name for name in names if self.course.has_moved(self.vectors, curve, name)}
            compared = len(names) > 1 and reference in moved
            sentences = [
                self._sentence(row, moved=row["series"] in moved, compared=compared)
                for row in transitions.iter_rows(named=True)
            ]
        gradual = transitions.filter(pl.col("transition").is_null())["series"]
        return " ".join(sentences) + self._intensity(gradual)

    def _sentence(self, row: dict[str, Any], *, moved: bool, compared: bool) -> str:
        if row["transition"] is not None:
            finding = f"a transition at {condition_text(self.over, row['transition'])}"
            if (second := row["second_transition"]) is not None:
                finding += f" and a smaller one at {condition_text(self.over, second)}"
        elif row["conditions"] < MIN_CONDITIONS:
            finding = "too few conditions to test for a transition"
        else:
            finding = "no transition"
        if not moved and row["transition"] is None:
            finding += ", and ends where it started, within the scatter of its spectra"
        elif compared and row["final"] is not None:
            finding += f", and ends at {row['final']:.2f} of the reference's change"
        subject = f"The series {row['series']!r}" if self.named else "The series"
        return f"{subject} has {finding}."

    def _intensity(self, names: pl.Series) -> str:
        places = [
            f"at {condition_text(self.over, at)}" + (f" in {name!r}" if self.named else "")
            for name in names
            if (at := self.course.intensity_step(self.vectors, name)) is not None
        ]
        if not places:
            return ""
        where = f"in {len(places)} series" if len(places) > _MOST_SERIES else " and ".join(places)
        return (
            f" But the overall intensity, which this distance ignores, has a step {where}. "
            "The analysis 'bands' fits such steps."
        )
