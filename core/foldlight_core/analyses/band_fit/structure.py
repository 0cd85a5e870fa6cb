"""The shares of amide I by structure, where the fitted bands fix them."""

import numpy as np
import polars as pl

from foldlight_core.analyses.band_fit.decomposition import Decomposition
from foldlight_core.analyses.band_fit.search import SHAPE_ERROR
from foldlight_core.base.arrays import Floats
from foldlight_core.numerics.band_shapes import BandSet, FittedBands
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.panels import Panel, first_lines

STRUCTURES = ("helix", "sheet", "turn", "disorder")
_EDGES = np.array([-np.inf, 1580, 1610, 1641.5, 1649, 1661, 1682, 1700, np.inf])
_NAMES = np.array(
    ["amide II", "side chains", "sheet", "disorder", "helix", "turn", "sheet", "other"]
)
"""Between the edges, in cm⁻¹: the customary ranges in H₂O, with their gaps closed."""
_WIDEST_COMPONENT = 30.0
"""cm⁻¹, FWHM. A wider band covers the ranges of three structures, and may be a blend of them."""
_FWHM_TO_SD = 0.4247
_WIDEST_INTERVAL = 0.2
"""The bands do not fix a spectrum's shares if one of the intervals is wider than this."""


def structures_at(centres: Floats) -> list[str]:
    return list(_NAMES[np.searchsorted(_EDGES, centres, side="right") - 1].tolist())


def structure_rows(part: Decomposition, *, chosen: bool) -> dict[str, object]:
    """Each structure's share of the area that is assigned to any.

    Overlapping bands can be drawn in many ways. So the interval also reaches the fit with one band
    more, that with one fewer if it is as close, and the shares if the widest bands are blends.
    Where it is wide the shares are NaN, unless the user has `chosen` the bands.
    """

    def shares(fit: FittedBands | None) -> Floats:
        if fit is None:
            return np.full((len(part.rows), len(STRUCTURES)), np.nan)
        return _shares(fit, _members(fit.bands))

    own, fewer, more = shares(part.fit), shares(part.fewer), shares(part.more)
    members = _members(part.fit.bands)
    margins = part.share_margins(members, members.sum(axis=0))
    rivals = [own - margins, own + margins, more, _shares(part.fit, _as_blends(part.fit.bands))]
    if part.fewer is not None:
        loss = (part.fewer.residuals**2 - part.fit.residuals**2).mean(axis=1, keepdims=True)
        rivals.append(np.where(loss < (2 * SHAPE_ERROR) ** 2, fewer, np.nan))
    low, high = np.fmin.reduce(rivals).clip(0), np.fmax.reduce(rivals).clip(max=1)
    fixed = chosen | ((high - low).max(axis=1, keepdims=True) <= _WIDEST_INTERVAL)
    return {
        "position": part.rows.repeat(len(STRUCTURES)),
        "structure": np.tile(STRUCTURES, len(part.rows)),
        "fraction": np.where(fixed, own, np.nan).ravel(),
        "fraction_low": np.where(np.isnan(own), np.nan, low).ravel(),
        "fraction_high": np.where(np.isnan(own), np.nan, high).ravel(),
        "with_fewer_bands": fewer.ravel(),
        "with_more_bands": more.ravel(),
    }


def _members(bands: BandSet) -> Floats:
    """(structures, bands): 1 where a band's centre lies in a structure's range."""
    return np.equal.outer(STRUCTURES, structures_at(bands.centres)).astype(float)


def _as_blends(bands: BandSet) -> Floats:
    """`_members`, with each wide band taken for narrower ones whose centres scatter normally."""
    from scipy.special import ndtr

    scatter = _FWHM_TO_SD * np.sqrt(np.maximum(bands.widths**2 - _WIDEST_COMPONENT**2, 1e-12))
    within = np.diff(ndtr((_EDGES[:, None] - bands.centres) / scatter), axis=0)
    return np.asarray(np.equal.outer(STRUCTURES, _NAMES) @ within)


def _shares(fit: FittedBands, members: Floats) -> Floats:
    areas = fit.areas @ members.T
    total = areas.sum(axis=1, keepdims=True)
    return np.asarray(areas / np.where(total > 0, total, np.nan))


def band_count_effect(table: pl.DataFrame) -> float | None:
    """The most that one band more or fewer moves a share, in the median spectrum that has any."""
    return _median_move(table, "with_fewer_bands", "with_more_bands")


def _median_move(table: pl.DataFrame, *rivals: str) -> float | None:
    moves = np.abs(table.select(rivals).to_numpy() - table.select("fraction").to_numpy())
    most = np.fmax.reduce(moves.reshape(-1, len(rivals) * len(STRUCTURES)), axis=1)
    return float(np.nanmedian(most)) if np.isfinite(most).any() else None


def structure_verdict(table: pl.DataFrame) -> str:
    numbers = table.select("fraction", "fraction_low", "fraction_high").to_numpy()
    shares, low, high = numbers.T.reshape(3, -1, len(STRUCTURES))
    given, sentences = shares[np.isfinite(shares[:, 0])], []
    if len(given):
        means = zip(100 * given.mean(axis=0), STRUCTURES, strict=True)
        sentences.append(
            f"{'On average, the' if len(given) > 1 else 'The'} amide I area is assigned "
            f"{', '.join(f'{share:.0f} % to {name}' for share, name in means)}."
        )
    moves = [
        f"{100 * move:.0f} with one band {change}"
        for change in ("more", "fewer")
        if (move := _median_move(table, f"with_{change}_bands")) is not None
    ]
    if moves:
        sentences.append(f"In percentage points, a share moves by {' and by '.join(moves)}.")
    if len(vague := np.flatnonzero((high - low).max(axis=1) > _WIDEST_INTERVAL)):
        first = int(vague[0])
        worst = (high - low)[first].argmax()
        which = f"{len(vague)} of these spectra" if len(shares) > 1 else "this spectrum"
        sentences.append(
            f"The bands do not fix the shares of structure in {which}: equally good fits give "
            f"{table['sample'][first * len(STRUCTURES)]!r} from {100 * low[first, worst]:.0f} to "
            f"{100 * high[first, worst]:.0f} % {STRUCTURES[worst]}. For a protein's content of "
            "helix and sheet, use 'secondary_structure' with reference proteins."
        )
    return "".join(f" {each}" for each in sentences)


def structure_panel(table: pl.DataFrame) -> Panel | None:
    table = table.drop_nulls("fraction")
    if table.is_empty():
        return None
    rows, title = first_lines(
        table["row"].unique(maintain_order=True).to_list(), "Shares of amide I, with 95 % intervals"
    )
    layer = Layer(
        mark="bars", table="shares", x="sample", y="fraction", color="structure",
        low="fraction_low", high="fraction_high",
    )  # fmt: skip
    figure = Figure(title=title, x_label="Sample", y_label="Share of the area", layers=[layer])
    return Panel(figure, {"shares": table.head(len(rows) * len(STRUCTURES))})
