"""Replicates, and each condition's ΔTm against a reference."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.base.errors import InputError, listing
from foldlight_core.data.labels import Scalar, label_key, label_text, label_texts
from foldlight_core.data.spectra import Outline

_LEAST_OUTLIER = 1.0
"""°C"""
_CONDITION = ["group", "control"]


def condition_names(outline: Outline, columns: Sequence[str]) -> pl.Series:
    """Each curve's values in the columns, joined; null where it has none of them."""
    if not columns:
        return label_texts(pl.Series("group", outline.samples))
    texts = pl.DataFrame(
        {str(i): label_texts(outline.column(name)) for i, name in enumerate(columns)}
    )
    joined = pl.concat_str(pl.all(), separator=", ", ignore_nulls=True)
    return texts.select(joined.replace("", None).alias("group")).to_series()


def find_reference(names: pl.Series, reference: Scalar | list[Scalar]) -> str:
    """The condition that the user means: by its name, or by its value in each column."""
    parts = reference if isinstance(reference, list) else [reference]
    name = ", ".join(filter(None, map(label_text, parts)))
    known = {label_key(each): str(each) for each in names.drop_nulls().unique(maintain_order=True)}
    if label_key(name) not in known:
        raise InputError(
            f"The reference {name!r} is not among the conditions: {listing(known.values())}."
        )
    return known[label_key(name)]


def find_outliers(wells: pl.DataFrame) -> Mask:
    """Far from the median of three or more replicates, by the plate's own typical distance."""
    tm = pl.col("tm")
    distance = pl.when(pl.col("group").is_not_null() & (tm.count().over(_CONDITION) >= 3)).then(
        (tm - tm.median().over(_CONDITION)).abs()
    )
    table = wells.select(distance=distance, own=pl.col("tm_high") - pl.col("tm_low"))
    typical = table["distance"].filter(table["distance"] > 0).quantile(0.5, "lower") or 0.0
    far = pl.col("distance") > pl.max_horizontal(max(6 * typical, _LEAST_OUTLIER), "own")
    return table.select(far.fill_null(False)).to_series().to_numpy()


def pooled_sd(groups: pl.DataFrame) -> float | None:
    dof = (pl.col("n") - 1).filter(pl.col("n") > 1).sum()
    variance = (pl.col("tm_sd") ** 2 * (pl.col("n") - 1)).sum() / dof
    pooled: float | None = groups.select(variance.sqrt().fill_nan(None)).item()
    return pooled


def summarise(wells: pl.DataFrame, reference: str | None) -> pl.DataFrame:
    """A row a condition, the most stable first, from `fits` with a column `doubtful`.

    Doubtful wells count only where a condition has no others. A rank needs half the condition's
    wells to be sound, and a control has none.
    """
    tm, sound = pl.col("tm"), pl.col("tm").is_not_null() & ~pl.col("doubtful")
    counted = tm.is_not_null() & (sound | ~sound.any())
    groups = (
        wells.drop_nulls("group")
        .group_by(_CONDITION, maintain_order=True)
        .agg(
            n=counted.sum().cast(pl.Int64),
            n_curves=pl.len(),
            n_flagged=pl.col("reason").count(),
            tm_mean=tm.filter(counted).mean(),
            tm_sd=tm.filter(counted).std(),
            tm_median=tm.filter(counted).median(),
            inflection_mean=pl.col("inflection").filter(counted).mean(),
            margin=(pl.col("tm_high") - tm).filter(counted).mean(),
            ranked=2 * sound.sum() >= pl.len(),
            melts=(tm.is_not_null() & ~pl.col("flags").list.contains("blank")).any(),
        )
    )
    contending = pl.when(pl.col("ranked") & ~pl.col("control")).then("tm_mean")
    groups = groups.with_columns(rank=contending.rank("min", descending=True)).sort(
        "rank", "tm_mean", descending=[False, True], nulls_last=True, maintain_order=True
    )
    groups = groups.with_columns(could_be_best=_could_be_best(groups))
    if reference is not None:
        groups = groups.hstack(_differences(groups, reference))
    return groups.drop("margin", "ranked")


def reference_row(groups: pl.DataFrame, reference: str) -> int:
    """Where controls and samples share the name, the controls are meant, unless they are blanks."""
    named = (groups["group"] == reference).to_numpy()
    control, melts = groups["control"].to_numpy(), groups["melts"].to_numpy()
    return int(np.argmax(named * (1 + 2 * melts + control)))


def _could_be_best(groups: pl.DataFrame) -> pl.Series:
    """The ranked conditions that a t test, with Bonferroni's bound, cannot put below the first."""
    from scipy.special import stdtrit

    ranked = groups.drop_nulls("rank")
    if len(ranked) < 2:
        return groups["rank"] == 1
    n, mean, _, margin = _numbers(groups)
    pooled, dof = pooled_sd(ranked) or 0.0, (ranked["n"] - 1).sum() or np.inf
    variance = np.where(n > 1, pooled**2 / np.maximum(n, 1), (margin / 1.96) ** 2 + pooled**2)
    limit = stdtrit(dof, 1 - 0.025 / (len(ranked) - 1)) * np.sqrt(variance + variance[0])
    return pl.Series(mean[0] - mean <= limit).set(groups["rank"].is_null(), None)


def _numbers(groups: pl.DataFrame) -> list[Floats]:
    return [groups[name].cast(float).to_numpy() for name in ("n", "tm_mean", "tm_sd", "margin")]


def _differences(groups: pl.DataFrame, reference: str) -> pl.DataFrame:
    """Welch's interval. A lone curve has its fit's error and the other replicates' scatter."""
    from scipy.special import stdtrit

    n, mean, sd, margin = _numbers(groups)
    ranked = groups.filter("ranked")
    pooled, pooled_dof = pooled_sd(ranked) or 0.0, int((ranked["n"] - 1).sum())
    own = reference_row(groups, reference)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.where(n > 1, sd**2 / n, (margin / 1.96) ** 2 + pooled**2) + 1e-30
        doubt = np.where(n > 1, variance**2 / (n - 1), pooled**4 / max(pooled_dof, 1))
        total = variance + variance[own]
        half = np.sqrt(total) * stdtrit(np.minimum(total**2 / (doubt + doubt[own]), 1e6), 0.975)
    delta = mean - mean[own]
    half[own] = 0
    columns = {"delta_tm": delta, "delta_tm_low": delta - half, "delta_tm_high": delta + half}
    return pl.DataFrame(columns, nan_to_null=True)
