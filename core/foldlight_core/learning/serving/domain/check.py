"""One check for every model of spectra: is this one unusual, and does that change the answer?"""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.params import Array, Params
from foldlight_core.base.threads import row_blocks
from foldlight_core.learning.serving.domain import reasons
from foldlight_core.learning.serving.domain.bands import Bins
from foldlight_core.learning.serving.domain.harm import Answers, harm, lead
from foldlight_core.learning.serving.domain.limits import FEWEST_SPECTRA
from foldlight_core.learning.serving.domain.reference import Differences, Reference

TWOFOLD = np.log(2)
"""A size this far off is a mistake in dilution or path length."""
FOREIGN_Q = 0.1
"""The Q at which spectra of other substances begin."""
MOSTLY_UNEXPLAINED = 0.5
"""A Q past which a spectrum is hardly related to the training set."""

_REACH = 2.0
"""How many times as far as the limits a quantity is still given: its error grows by degrees."""
_ANOTHER_UNIT = np.log(30)
"""Percent and thousandths are further off than this, and exposures and dilutions are nearer."""
_CLEARLY = 2.0
"""How much better a change of sign or a shift must fit, to be named as the cause."""
_SHIFT_ROUNDS = 3
_BLOCK_ROWS = 512


class Judgement(NamedTuple):
    t2: Floats
    q: Floats
    outside: list[list[str]]
    """Each spectrum's reasons. One in the domain has none."""
    half_widths: Floats
    """(rows, outputs), wider for a spectrum that is unusual."""


class Doubt(Params):
    """By class. A foreign spectrum is often both a little unusual and only narrowly classed."""

    t2: Array
    leads: Array
    """Of the winning class's score over the next."""
    discriminant_t2: float
    """For all classes. Among twenty components, T² misses a class that lies between two others."""

    def atypical(self, found: Differences) -> Mask:
        return np.asarray(found.quiet_t2 > self.t2[found.nearest_class])

    def between_classes(self, found: Differences, scores: Floats) -> Mask:
        narrow = lead(scores, scores) < self.leads[scores.argmax(axis=1)]
        apart = found.discriminant_t2 > self.discriminant_t2
        return np.asarray(apart | (narrow & self.atypical(found)))


class Limits(Params):
    """For the fields of `Differences`. Those of T² and Q are by class."""

    t2: Array
    q: Array
    remoteness: float
    inversion: float
    shift: float
    size: Array
    background: float
    doubt: Doubt | None = None


class _Measured(NamedTuple):
    """A block of spectra beside the limits."""

    first: Differences
    shifts: Floats
    aligned: Floats
    found: Differences
    """Of `aligned`: the spectra with those shifts undone."""
    size: Floats
    """By whichever of its two measures is the more unusual."""
    t2_limit: Floats
    q_limit: Floats
    distance: Floats
    """In lengths, as a multiple of the nearer of those two limits."""


class DomainCheck(Params):
    bins: Bins
    reference: Reference
    limits: Limits
    n_spectra: int
    has_bands: bool
    """Whether the training spectra are more than their backgrounds."""

    @property
    def has_limits(self) -> bool:
        return self.n_spectra >= FEWEST_SPECTRA

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.has_limits else (reasons.too_few(self.n_spectra),)

    def describe(self) -> list[dict[str, Any]] | None:
        pairs = zip(self.limits.t2.tolist(), self.limits.q.tolist(), strict=True)
        return [{"t2_limit": t2, "q_limit": q} for t2, q in pairs] if self.has_limits else None

    def judge(self, x: Floats, answers: Answers) -> Judgement:
        """x is (rows, points). A row's judgement does not depend on the other rows."""
        rows = np.arange(len(x))
        blocks = [self._judge(x[at], rows[at], answers) for at in row_blocks(len(x), _BLOCK_ROWS)]
        if len(blocks) == 1:
            return blocks[0]
        t2, q, outside, widths = zip(*blocks, strict=True)
        joined = [each for block in outside for each in block]
        return Judgement(np.concatenate(t2), np.concatenate(q), joined, np.concatenate(widths))

    def _judge(self, x: Floats, rows: Ints, answers: Answers) -> Judgement:
        given, half_widths = answers.given[rows], answers.half_widths
        measured = self._measure(x, given.argmax(axis=1) if half_widths is None else None)
        # A label names a known class, so for a classifier an unknown shape is itself the harm.
        reach = _REACH if half_widths is not None and self.has_limits else 1
        outside, widths = self._refusals(measured, reach), np.zeros_like(given)
        if half_widths is not None:
            widths += half_widths * np.clip(measured.distance, 1, reach)[:, None]

        shares = self._unusual(measured)
        shares[:, [bool(each) for each in outside]] = 0
        if len(tested := np.flatnonzero(shares.any(axis=0))):
            found, (_, size, background, residual, noise) = measured.found, shares
            extra = (
                background[:, None] * found.extra_background + residual[:, None] * found.residual
            )
            mended = measured.aligned[tested] - self.bins.spread(extra[tested])
            mended /= np.exp(size * measured.size)[tested, None]
            gross = size * np.abs(measured.size) > TWOFOLD
            done = harm(
                answers,
                rows[tested],
                x[tested],
                mended,
                (noise * found.noise)[tested],
                gross[tested],
            )
            widths[tested] += done.growth
            for at in tested[done.harmful]:
                shifted = reasons.shifted(measured.shifts[at], self.bins.unit)
                others = reasons.BACKGROUND, reasons.FEATURES, reasons.NOISE
                clauses = shifted, reasons.sized(measured.size[at]), *others
                outside[at] = reasons.harmful(list(compress(clauses, shares[:, at])))
        if doubt := self.limits.doubt:
            for at in np.flatnonzero(doubt.between_classes(measured.found, given)):
                outside[at] = outside[at] or [reasons.BETWEEN_CLASSES]
        outside = [[*each, *self.notes] if each else each for each in outside]
        return Judgement(measured.first.t2, measured.first.q, outside, widths)

    def _measure(self, x: Floats, labels: Ints | None) -> _Measured:
        limits, first = self.limits, self.reference.differences(self.bins.parts(x), self.bins)
        aligned, found, shifts = self._aligned(x, first)
        t2_limit, q_limit = limits.t2[found.nearest_class], limits.q[found.nearest_class]
        if labels is not None:
            # A motley class has a lax limit, which must not vouch for another class's label.
            q_limit = np.minimum(q_limit, limits.q[labels])
        distance = np.sqrt(np.maximum(found.quiet_t2 / t2_limit, found.quiet_q / q_limit))
        size = found.size[np.arange(len(x)), (np.abs(found.size) / limits.size).argmax(axis=1)]
        return _Measured(first, shifts, aligned, found, size, t2_limit, q_limit, distance)

    def _refusals(self, measured: _Measured, reach: float) -> list[list[str]]:
        """For what is too far from the training spectra to be mended."""
        limits, first, found = self.limits, measured.first, measured.found
        most_unexplained = np.maximum(measured.q_limit, MOSTLY_UNEXPLAINED)
        blank = np.maximum(found.q, found.noise_share) > most_unexplained
        blank |= self.has_bands & first.flat
        unlike = ~(measured.distance <= reach) | (first.inversion > limits.inversion)
        unlike |= found.quiet_q > np.maximum(measured.q_limit, FOREIGN_Q)
        if limits.doubt:
            # Where groups differ much, Q's own limit lies among foreign spectra.
            unlike |= limits.doubt.atypical(found) & (found.quiet_q > FOREIGN_Q)
        unlike |= found.remoteness > limits.remoteness
        rescaled = (np.abs(found.size) > np.maximum(limits.size, _ANOTHER_UNIT)).all(axis=1)

        outside: list[list[str]] = [[] for _ in blank]
        for at in np.flatnonzero(blank | unlike | rescaled):
            if first.inversion[at] > max(limits.inversion, _CLEARLY):
                outside[at].append(reasons.INVERTED)
            elif blank[at]:
                outside[at].append(reasons.NO_BANDS)
            elif unlike[at]:
                if self._misfit(first, at) > _CLEARLY * self._misfit(found, at):
                    outside[at].append(f"{reasons.shifted(measured.shifts[at], self.bins.unit)}.")
                outside[at].append(reasons.unlike(len(limits.q)))
            else:
                outside[at].append(f"{reasons.sized(measured.size[at])}, as if in another unit.")
        return outside

    def _unusual(self, measured: _Measured) -> Floats:
        """(5, rows): the share to take out of the shift, size, background, residual and noise."""
        limits, found = self.limits, measured.found
        past = (found.t2 > measured.t2_limit) | (found.q > measured.q_limit)
        shares = [
            measured.shifts != 0,
            (np.abs(found.size) > limits.size).any(axis=1),
            _ramp(found.background / limits.background),
            _ramp(found.quiet_q / measured.q_limit),
            past & (found.noise > 0),
        ]
        return np.array(shares, float)

    def _aligned(self, x: Floats, found: Differences) -> tuple[Floats, Differences, Floats]:
        """x with any unusual shift undone, its differences then, and the shifts."""
        shifts = np.zeros(len(x))
        rows = np.flatnonzero(np.abs(found.shift) > self.limits.shift)
        if not len(rows):
            return x, found, shifts
        aligned, found = x.copy(), found.take(np.arange(len(x)))
        # The estimate is linear, so it falls short of a shift as wide as a band.
        for _ in range(_SHIFT_ROUNDS):
            tried = shifts[rows] + found.shift[rows]
            moved = self.bins.shifted_back(x[rows], tried)
            again = self.reference.differences(self.bins.parts(moved), self.bins)
            # What only resembles a shift is no nearer to the training spectra once it is undone.
            nearer = np.flatnonzero(self._misfit(again, slice(None)) < self._misfit(found, rows))
            rows = rows[nearer]
            if not len(rows):
                break
            shifts[rows], aligned[rows] = tried[nearer], moved[nearer]
            for old, new in zip(found, again, strict=True):
                old[rows] = new[nearer]
        return aligned, found, shifts

    def _misfit(self, found: Differences, rows: Ints | np.integer | slice) -> Floats:
        return np.asarray(found.t2[rows] + found.q[rows] / self.reference.residual_variance)


def _ramp(squared: Floats) -> Floats:
    """None up to the limit and all at twice it: just past it, much is the sample's own."""
    return np.asarray(np.clip(np.sqrt(squared) - 1, 0, 1))
