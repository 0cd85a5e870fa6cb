"""A melt fit's answer in words."""

import polars as pl

from foldlight_core.base.errors import listing
from foldlight_core.melt.plate import Plate

_BASELINES = {
    "two_state": "straight baselines",
    "curved_unfolded": "a curved unfolded baseline",
    "curved": "curved baselines",
}


def verdict(fits: pl.DataFrame, groups: pl.DataFrame | None, plate: Plate) -> str:
    how = "the inflection"
    if plate.tm_from == "midpoint":
        how = f"the midpoint, fitted with {_BASELINES[plate.family]}"
    if len(fits) == 1:
        return _one_curve(fits, how)
    samples = fits.filter(~pl.col("control"))
    sentences = [_range(samples if len(samples) else fits, how)]
    if fading := samples["flags"].list.contains("dye_fading").sum():
        sentences.append(
            f"If the signal is a dye's, the Tm of {fading:,} of them is only its fading; say which "
            "it is with 'model' or 'direction'."
        )
    if groups is not None and groups["tm_mean"].count() > 1:
        sentences += _ranking(groups)
    if groups is not None and len(unseen := _unmeasured(samples, groups)):
        sentences.append(
            "Left out of the ranking, as the main transition is cut off or missing: "
            f"{listing(unseen)}."
        )
    if flagged := samples.drop_nulls("tm")["reason"].count():
        sentences.append(f"Check the flags of {flagged:,} of the curves with a Tm.")
    if controls := len(fits) - len(samples):
        melting = fits["tm"].count() - samples["tm"].count()
        sentences.append(f"Controls ({controls:,}, {melting:,} with a Tm) are reported apart.")
    if len(blanks := fits.filter(pl.col("flags").list.contains("blank"))):
        sentences.append(f"A blank has a melt: {listing(blanks['sample'])}.")
    return " ".join(sentences)


def _unmeasured(samples: pl.DataFrame, groups: pl.DataFrame) -> pl.Series:
    """The conditions with no Tm to compare, though they show signs of a melt."""
    signs = ["near_edge", "saturated", "other_transition"]
    melting = samples.filter(pl.col("flags").list.set_intersection(signs).list.len() > 0)["group"]
    missing = groups.filter(pl.col("tm_mean").is_null())["group"]
    return missing.filter(missing.is_in(melting.implode()))


def _one_curve(fits: pl.DataFrame, how: str) -> str:
    row = fits.row(0, named=True)
    if row["tm"] is None:
        return f"The curve has no Tm. {row['reason']}"
    other = "midpoint" if how == "the inflection" else "inflection"
    beside = "" if row[other] is None else f" The {other} is at {row[other]:.1f} °C."
    return (
        f"Tm is {row['tm']:.1f} °C (95 % interval {row['tm_low']:.1f} to {row['tm_high']:.1f}), "
        f"as {how}.{beside} {row['reason'] or ''}"
    ).rstrip()


def _range(samples: pl.DataFrame, how: str) -> str:
    found = samples.drop_nulls("tm").sort("tm", maintain_order=True)
    if not len(found):
        return f"None of the {len(samples):,} curves has a Tm; their flags say why."
    sentence = f"{len(found):,} of {len(samples):,} curves have a Tm, as {how}"
    clean = found.filter(pl.col("reason").is_null())
    shown, which = (clean, "those with no flag") if 0 < len(clean) < len(found) else (found, "they")
    low, high = shown.row(0, named=True), shown.row(-1, named=True)
    return (
        f"{sentence}; {which} run from {low['tm']:.1f} °C ({low['sample']}) to "
        f"{high['tm']:.1f} °C ({high['sample']})."
    )


def _ranking(groups: pl.DataFrame) -> list[str]:
    best = groups.row(0, named=True)
    if best["rank"] is None:
        return ["No condition has enough sound wells to be ranked."]
    sentences = [f"The most stable condition is {best['group']}, at {best['tm_mean']:.1f} °C."]
    if len(rivals := groups[1:].filter("could_be_best")["group"]):
        sentences.append(
            f"With {groups['rank'].count():,} conditions compared, it cannot be told apart from "
            f"{len(rivals):,} more: {listing(rivals)}."
        )
    if best["n_flagged"]:
        sentences.append(f"It has flags on {best['n_flagged']:,} of {best['n_curves']:,} wells.")
    if len(higher := groups.filter(pl.col("tm_mean") > best["tm_mean"])["group"]):
        sentences.append(f"Higher, but with too few sound wells to rank: {listing(higher)}.")
    return sentences
