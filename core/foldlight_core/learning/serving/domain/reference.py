"""The ways in which a spectrum differs from those that a model was trained on."""

from typing import NamedTuple, Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.params import Array, Params
from foldlight_core.data.splits import evenly
from foldlight_core.learning.serving.domain.bands import Bins, Parts
from foldlight_core.learning.serving.domain.limits import ROUNDING
from foldlight_core.numerics.latent.pca import PrincipalComponents, principal_components

_MOST_ANCHORS = 150
_NUGGET = 0.02
"""Of the kernel's height: two spectra of one shape need not be of quite one size."""


class Differences(NamedTuple):
    """Each has a row for each spectrum."""

    flat: Mask
    """Whether it is nothing but background."""
    nearest_class: Ints
    t2: Floats
    """The squared Mahalanobis distance from that class, within the components."""
    q: Floats
    """The share of the bands that the components leave unexplained."""
    quiet_t2: Floats
    quiet_q: Floats
    """T² and Q, allowing for `noise`."""
    discriminant_t2: Floats
    """The squared distance from the nearest class, only in the ways that the classes differ."""
    noise: Floats
    """The variance at a point, beyond that of the training spectra."""
    remoteness: Floats
    """The squared distance of its shape from the nearest training spectrum's."""
    inversion: Floats
    """How many times nearer it would be with its sign changed."""
    noise_share: Floats
    """The share of the bands that `noise` accounts for."""
    shift: Floats
    """How far up the axis the bands lie."""
    size: Floats
    """(rows, 2): the logarithm of `Parts.sizes`, less that which its shape leads one to expect."""
    background: Floats
    """The squared Mahalanobis distance from the expected background."""
    extra_background: Floats
    residual: Floats
    """The last two are on the bins, in the spectrum's own unit."""

    def take(self, rows: Ints) -> "Differences":
        return Differences._make(each[rows] for each in self)


class Kriging(Params):
    """Interpolates between training spectra by their scores, with an exponential kernel."""

    anchors: Array
    length: float
    mean: Array
    weights: Array

    @classmethod
    def fit(cls, scores: Floats, values: Floats) -> Self:
        rows = evenly(len(scores), _MOST_ANCHORS)
        distances = np.sqrt(_squared_distances(scores[rows], scores[rows]))
        length, mean = float(distances.mean()) + ROUNDING, values.mean(axis=0)
        kernel = np.exp(-distances / length) + _NUGGET * np.eye(len(rows))
        weights = np.linalg.solve(kernel, values[rows] - mean)
        return cls(anchors=scores[rows], length=length, mean=mean, weights=weights)

    def at(self, scores: Floats) -> Floats:
        kernel = np.exp(-np.sqrt(_squared_distances(scores, self.anchors)) / self.length)
        return np.asarray(self.mean + kernel @ self.weights)


class Reference(Params):
    """Principal components of the training spectra's shapes, and those spectra's places on them."""

    mean: Array
    loadings: Array
    variances: Array
    residual_variance: float
    """Of one direction outside the components."""
    q: float
    noise: float
    """The training spectra's medians."""
    within: Array
    within_variances: Array
    """By class: the principal axes of the scores about its centre, and the variances on them."""
    centres: Array
    discriminants: Array
    """(components, ways): Fisher's, each with a variance of 1 within the classes."""
    scores: Array
    expected: Kriging
    """The logarithms of the two sizes, then the background."""
    background_whitener: Array

    @classmethod
    def fit(cls, parts: Parts, classes: Ints, n_classes: int, bins: Bins, most: int) -> Self:
        """With `most` components at most."""
        n_rows, n_bins = parts.shape.shape
        found = _components(parts, bins, most)
        scores = found.scores(parts.shape)
        q = np.square(parts.shape - found.mean).sum(axis=1) - np.square(scores).sum(axis=1)
        spare = max(min(n_rows, n_bins) - len(found.variances), 1)
        floor = max(float(q.mean()) / spare, ROUNDING)

        centres, variances, within = _class_spreads(scores, classes, n_classes)
        backgrounds = parts.background - parts.background.mean(axis=0)
        spreads, directions = _principal_axes(backgrounds.T @ backgrounds / n_rows)

        return cls(
            mean=found.mean,
            loadings=found.loadings,
            variances=found.variances,
            residual_variance=floor,
            q=max(float(np.median(q)), ROUNDING),
            noise=float(np.median(parts.noise)),
            within=within,
            within_variances=variances + floor,
            centres=centres,
            discriminants=_discriminants(scores, classes, centres, floor),
            scores=scores,
            expected=Kriging.fit(scores, _size_and_background(parts)),
            background_whitener=directions / np.sqrt(spreads + floor),
        )

    def differences(self, parts: Parts, bins: Bins) -> Differences:
        centred = parts.shape - self.mean
        scores = centred @ self.loadings.T
        residual = centred - scores @ self.loadings
        q = np.vecdot(residual, residual)

        squares = np.square((scores - self.centres[:, None]) @ self.within)
        t2 = np.matvec(squares, 1 / self.within_variances).T
        nearest_class = (t2 + np.log(self.within_variances).sum(axis=1)).argmin(axis=1)
        own = np.arange(len(scores)), nearest_class
        squares, variances = squares.swapaxes(0, 1)[own], self.within_variances[nearest_class]
        noise = np.maximum(parts.noise - self.noise, 0)
        in_a_bin = noise / bins.points_in_a_bin

        size, extra = np.hsplit(_size_and_background(parts) - self.expected.at(scores), [2])
        remoteness = _squared_distances(scores, self.scores).min(axis=1) + q
        noise_share = in_a_bin * len(self.mean)
        return Differences(
            flat=np.asarray(~parts.shape.any(axis=1)),
            nearest_class=nearest_class,
            t2=t2[own],
            q=q,
            quiet_t2=(squares / (variances + in_a_bin[:, None])).sum(axis=1),
            quiet_q=q / (1 + noise_share / self.q),
            discriminant_t2=self._discriminant_t2(scores, in_a_bin),
            noise=noise * parts.sizes[:, 0] ** 2,
            remoteness=remoteness,
            inversion=np.sqrt(remoteness / self._distance(-parts.shape)),
            noise_share=noise_share,
            shift=self._shift(bins.slopes(parts.shape - residual), scores, residual),
            size=size,
            background=np.square(extra @ self.background_whitener).sum(axis=1),
            extra_background=parts.sizes[:, :1] * extra @ bins.polynomials.T,
            residual=parts.sizes[:, :1] * residual,
        )

    def _discriminant_t2(self, scores: Floats, noise: Floats) -> Floats:
        ways = self.discriminants
        if not ways.size:
            return np.zeros(len(scores))
        nearest = _squared_distances(scores @ ways, self.centres @ ways).min(axis=1)
        return np.asarray(nearest / (1 + noise * np.square(ways).sum() / ways.shape[1]))

    def _distance(self, shapes: Floats) -> Floats:
        """Squared, to the nearest training spectrum."""
        centred = shapes - self.mean
        scores = centred @ self.loadings.T
        q = np.vecdot(centred, centred) - np.vecdot(scores, scores)
        return np.asarray(
            np.maximum(_squared_distances(scores, self.scores).min(axis=1) + q, ROUNDING)
        )

    def _shift(self, slopes: Floats, scores: Floats, residual: Floats) -> Floats:
        """Generalised least squares, which discounts the ways that training spectra vary anyway."""
        along = slopes @ self.loadings.T
        across = slopes - along @ self.loadings
        weighted = along / self.variances
        seen = np.vecdot(weighted, scores) + np.vecdot(across, residual) / self.residual_variance
        full = np.vecdot(weighted, along) + np.vecdot(across, across) / self.residual_variance
        return np.asarray(-seen / np.where(full > 0, full, 1))


def _components(parts: Parts, bins: Bins, most: int) -> PrincipalComponents:
    """Those with twice the variance that white noise can give (the Marchenko-Pastur edge)."""
    n_rows, n_bins = parts.shape.shape
    found = principal_components(parts.shape, max(min(most, n_rows // 3, n_bins // 2), 1))
    noise = np.median(parts.noise) / bins.points_in_a_bin
    kept = max(int((found.variances > 2 * noise * (1 + np.sqrt(n_bins / n_rows)) ** 2).sum()), 1)
    return found._replace(loadings=found.loadings[:kept], variances=found.variances[:kept])


def _class_spreads(scores: Floats, classes: Ints, n_classes: int) -> tuple[Floats, Floats, Floats]:
    """Each class's centre, variances and axes. A small class leans on the pooled covariance."""
    size, counts = scores.shape[1], np.bincount(classes, minlength=n_classes)
    # A class that a fold lacks is nearest to nothing.
    centres, scatters = np.full((n_classes, size), 1 / ROUNDING), np.zeros((n_classes, size, size))
    for code in np.flatnonzero(counts):
        own = scores[classes == code]
        centres[code] = own.mean(axis=0)
        scatters[code] = (own - centres[code]).T @ (own - centres[code])
    pooled = scatters.sum(axis=0) / len(scores)
    return centres, *_principal_axes((scatters + size * pooled) / (counts + size)[:, None, None])


def _discriminants(scores: Floats, classes: Ints, centres: Floats, floor: float) -> Floats:
    present, deviations = np.unique(classes), scores - centres[classes]
    if len(present) == 1:
        return np.zeros((scores.shape[1], 0))
    variances, directions = _principal_axes(deviations.T @ deviations / len(scores))
    whitener = directions / np.sqrt(variances + floor)
    apart = (centres[present] - centres[present].mean(axis=0)) @ whitener
    return np.asarray(whitener @ np.linalg.svd(apart, full_matrices=False).Vh[: len(present) - 1].T)


def _principal_axes(covariances: Floats) -> tuple[Floats, Floats]:
    variances, directions = np.linalg.eigh(covariances)
    return np.maximum(variances, 0), directions


def _squared_distances(a: Floats, b: Floats) -> Floats:
    squared = a @ (-2 * b.T)
    squared += np.vecdot(b, b)
    squared += np.vecdot(a, a)[:, None]
    return np.asarray(np.maximum(squared, 0, out=squared))


def _size_and_background(parts: Parts) -> Floats:
    return np.hstack([np.log(parts.sizes), parts.background])
