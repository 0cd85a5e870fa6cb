"""Secondary structure from CD scans alone, by the IDP175 library that ships in `idp175/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from foldlight_core.analyses.supervised import cd_scans
from foldlight_core.base.arrays import Floats
from foldlight_core.data.groups import row_table
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.learning.serving.domain.check import DomainCheck
from foldlight_core.learning.serving.domain.fitting import fit_check
from foldlight_core.learning.serving.domain.harm import Answers
from foldlight_core.numerics.predictors.combined import JoinedPredictor
from foldlight_core.results.figures import Figure, Layer
from foldlight_core.results.panels import Panel, first_lines, shown, spectra_panel
from foldlight_core.results.result import Result

KINDS = ["helix", "sheet", "turn", "disorder"]

_LIBRARY = Path(__file__).parent / "idp175" / "spectra.csv"
_CREDIT = "Estimated from the IDP175 library of Miles, Drew and Wallace (PCDDB)."


@cache
def library() -> Spectra:
    table = pl.read_csv(_LIBRARY, infer_schema_length=None)
    points = [name for name in table.columns if name.isdecimal()]
    axis = Axis(np.array(points, float), "nm")
    return Spectra.build(table[points].to_numpy(), axis, meta=table.drop(points))


@dataclass(frozen=True, eq=False)
class _Processes:
    """A Gaussian process for each fraction, on autoscaled spectra."""

    spread: Floats
    predictor: JoinedPredictor
    held_out: Floats
    """(proteins, fractions), with each protein left out in turn."""

    @classmethod
    def fit(cls, x: Floats, truth: Floats) -> Self:
        from foldlight_core.numerics.gaussian_process import fit_gaussian_process

        spread, each = x.std(axis=0), np.arange(len(x))
        fits = [
            fit_gaussian_process(x / spread, y[:, None], length_for_each=False) for y in truth.T
        ]
        held_out = _shares(truth + np.hstack([fit.left_out_errors(each) for fit in fits]))
        return cls(spread, JoinedPredictor(parts=[fit.predictor for fit in fits]), held_out)

    def fractions(self, x: Floats) -> Floats:
        return _shares(self.predictor.predict(x / self.spread))


@dataclass(frozen=True, eq=False)
class LibraryFit:
    """Estimates over one range of wavelengths, checked by a second from the scan's shape alone.

    Size tells much about helix, but rests on a concentration that is often wrong. The two estimates
    then disagree, and the interval reaches out to the second.
    """

    axis: Axis
    by_size: _Processes
    by_shape: _Processes
    errors: Floats
    """(proteins, fractions), with each protein left out in turn."""
    domain_check: DomainCheck

    @classmethod
    @cache
    def over(cls, low: float, high: float) -> Self:
        known = library()
        within = (known.axis.values >= low) & (known.axis.values <= high)
        x, truth = known.values[:, within], known.meta[KINDS].to_numpy()
        by_size, by_shape = _Processes.fit(x, truth), _Processes.fit(_shapes(x), truth)
        errors = by_size.held_out - truth
        axis = Axis(known.axis.values[within], "nm")
        return cls(axis, by_size, by_shape, errors, fit_check(x, [axis], np.arange(len(x))))

    def estimates(self, x: Floats, doubts: Sequence[list[str]]) -> dict[str, Any]:
        """Columns for (scans, points) in Δε on this axis, given each scan's earlier doubts."""
        shares, by_shape = self.by_size.fractions(x), self.by_shape.fractions(_shapes(x))
        usual = _most_within(np.abs(self.errors))
        answers = Answers(shares, lambda _, x: self.by_size.fractions(x), usual)
        judged = self.domain_check.judge(x, answers)
        # How far the library's true fractions lie beyond both of their estimates.
        gaps = self.by_shape.held_out - self.by_size.held_out
        beyond = _most_within(np.abs(self.errors + gaps / 2) - np.abs(gaps) / 2)
        lows = np.minimum(shares - judged.half_widths, by_shape - beyond).clip(0, 1)
        highs = np.maximum(shares + judged.half_widths, by_shape + beyond).clip(0, 1)
        columns: dict[str, Any] = {}
        for kind, share, low, high in zip(KINDS, shares.T, lows.T, highs.T, strict=True):
            columns |= {kind: share, f"{kind}_low": low, f"{kind}_high": high}
        for row in np.flatnonzero(np.abs(by_shape - shares)[:, 0] > np.abs(gaps[:, 0]).max()):
            if not judged.outside[row]:
                judged.outside[row].append(
                    f"Its size points to {shares[row, 0]:.0%} helix, but its shape to "
                    f"{by_shape[row, 0]:.0%}. Check the concentration and the path length."
                )
        outside = [a + b for a, b in zip(doubts, judged.outside, strict=True)]
        columns["in_domain"] = [not reasons for reasons in outside]
        return columns | {"outside": pl.Series(outside, dtype=pl.List(pl.String))}


def _shapes(x: Floats) -> Floats:
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    return np.asarray(x / np.where(lengths > 0, lengths, 1))


def _most_within(values: Floats) -> Floats:
    return np.asarray(np.quantile(values, 0.95, axis=0, method="higher"))


def _shares(outputs: Floats) -> Floats:
    shares = outputs.clip(1e-12, 1)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def estimate(spectra: Spectra) -> Result:
    """Each scan is compared with the library over the range in which it has readings."""
    spectra, doubts = cd_scans.prepared(spectra)
    x, read = spectra.axis.values, ~np.isnan(spectra.values)
    ends = np.column_stack([x[read.argmax(axis=1)], x[::-1][read[:, ::-1].argmax(axis=1)]])
    ends = ends.round().clip(*library().axis.values[[0, -1]])
    ranges, codes = np.unique(ends, axis=0, return_inverse=True)
    parts, fits = [], []
    for code, (low, high) in enumerate(ranges.tolist()):
        rows = np.flatnonzero(codes == code)
        scans = spectra.take(rows)
        cd_scans.require_range(f"Sample {scans.samples[0]!r} has readings from", low, high)
        fits.append(fit := LibraryFit.over(low, high))
        columns = fit.estimates(cd_scans.resampled(scans, fit.axis), [doubts[row] for row in rows])
        columns |= {"from_nm": np.full(len(scans), low), "to_nm": np.full(len(scans), high)}
        parts.append(row_table(scans).hstack(pl.DataFrame(columns)))
    table = pl.concat(parts)[np.argsort(np.argsort(codes, kind="stable"))]
    errors = np.max([np.sqrt(np.mean(fit.errors**2, axis=0)) for fit in fits], axis=0)
    scans_panel = spectra_panel(
        "scans", "Scans", spectra, spectra.values, spectra.samples, "Δε per residue (M⁻¹ cm⁻¹)"
    )
    return Result(
        verdict=_verdict(table),
        summary={
            "library": "IDP175",
            "rmse": dict(zip(KINDS, errors.tolist(), strict=True)),
            "n_outside_domain": int((~table["in_domain"]).sum()),
        },
        tables={"estimates": table},
        notes=[*spectra.notes, _CREDIT],
        **shown([_shares_panel(table), scans_panel]),
    )


def _verdict(table: pl.DataFrame) -> str:
    outside = table.filter(~pl.col("in_domain"))
    if len(outside):
        count = (
            f"{len(outside):,} of {len(table):,} estimates" if len(table) > 1 else "The estimate"
        )
        reasons = " ".join(outside["outside"][0])
        return f"{count} cannot be relied on. For {outside['sample'][0]!r}: {reasons}"
    if len(table) > 1:
        low, high = np.quantile(table["helix"].to_numpy(), [0, 1])
        return f"The {len(table):,} scans have from {low:.0%} to {high:.0%} helix."
    row = table.row(0, named=True)
    shares = ", ".join(
        f"{row[kind]:.0%} {kind} ({row[f'{kind}_low']:.0%} to {row[f'{kind}_high']:.0%})"
        for kind in KINDS
    )
    return f"{row['sample']!r} has about {shares}, with 95 % intervals."


def _shares_panel(table: pl.DataFrame) -> Panel:
    names, title = first_lines(table["sample"].to_list(), "Structure, with 95 % intervals")
    bars = pl.concat(
        table.head(len(names)).select(
            "sample", structure=pl.lit(kind), share=kind, low=f"{kind}_low", high=f"{kind}_high"
        )
        for kind in KINDS
    )
    layer = Layer(
        mark="bars",
        table="shares",
        x="structure",
        y="share",
        color="sample",
        low="low",
        high="high",
    )
    figure = Figure(title=title, x_label="Structure", y_label="Fraction", layers=[layer])
    return Panel(figure, {"shares": bars})
