"""Joins datasets as the files of one upload are joined."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import polars as pl

from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.readers.base import Limits
from foldlight_core.readers.joining import join
from foldlight_core.readers.naming import NUMBERED_SCAN, melt_name, sample_names

_OUR_ID = r"^ds_[0-9a-f]+$"


@dataclass(frozen=True)
class Parent:
    id: str
    name: str | None
    file: str | None
    """The one file that it was read from. A dataset of several has a column `file`."""
    outline: Outline

    @property
    def label(self) -> str:
        stem = self.file and PurePosixPath(self.file.replace("\\", "/")).stem
        return stem or self.name or self.id

    @property
    def path(self) -> str | None:
        """The file with its folders, where the name has them, as the watcher's names do."""
        return self.name if self.name and self.name.endswith(f"/{self.file}") else self.file

    @property
    def files(self) -> list[str]:
        """The file that each spectrum came from."""
        column = self.outline.find_column("file")
        if column is None:
            return [self.path or ""] * self.outline.n_spectra
        files: list[str] = column.cast(pl.String).fill_null("").to_list()
        return files


def join_parents(
    parents: Sequence[Parent], parts: Sequence[Spectra], resample: bool, limits: Limits
) -> Spectra:
    """`parts` has each parent with its numbers. Rows of an earlier join keep their `dataset`."""
    own = (parent.outline.find_column("dataset") for parent in parents)
    taken = any(each is not None and not holds_our_ids(each) for each in own)
    column = "parent dataset" if taken else "dataset"
    titled = _share_a_title(parents)
    labels = Counter(parent.label for parent in parents)
    melts = Counter(name for part in parts if melt_name(part) for name in set(part.samples))
    labelled = []
    for parent, part in zip(parents, parts, strict=True):
        part = _told_apart(part, parent.label if labels[parent.label] == 1 else parent.id, melts)
        if titled and _is_lone(parent):
            part = replace(part, meta=part.meta.rename({"sample": "title"}))
        meta = _with_origin(part, parent, column)
        labelled.append(replace(part, meta=meta, name=parent.name or parent.id))
    joined = join(labelled, resample, limits, chooser="'from'")
    if taken:
        return joined.noting("The data have their own column 'dataset'; ours is 'parent dataset'.")
    return joined


def holds_our_ids(column: pl.Series) -> bool:
    """Whether an earlier join made this column, and not the user."""
    return column.cast(pl.String).str.contains(_OUR_ID).all()


def _share_a_title(parents: Sequence[Parent]) -> bool:
    """A header that every file has over its one column is a title, and names no sample."""
    lone = [each for each in parents if _is_lone(each)]
    titles = {each.outline.samples[0] for each in lone}
    return len(titles) == 1 < len({each.path for each in lone})


def _is_lone(parent: Parent) -> bool:
    outline = parent.outline
    return bool(parent.file) and outline.n_spectra == 1 and outline.meta.columns == ["sample"]


def _told_apart(part: Spectra, label: str, melts: Counter[str]) -> Spectra:
    """A scan's number is no sample's name, and spectra of one name would make one melt."""
    own = part.find_column("sample")
    if own is None or own.dtype != pl.String:
        return part
    names = own.drop_nulls().unique()
    renamed = {name: f"{label}, {name}" for name in names if NUMBERED_SCAN.fullmatch(name)}
    if melt_name(part):
        renamed |= {name: f"{name} ({label})" for name in names if melts[name] > 1}
    return replace(part, meta=part.meta.with_columns(own.replace(renamed))) if renamed else part


def _with_origin(part: Spectra, parent: Parent, column: str) -> pl.DataFrame:
    count = part.n_spectra
    added = {"sample": sample_names(part, parent.label)}
    if parent.path:
        added["file"] = [parent.path] * count
    added[column] = [parent.id] * count
    columns = [
        pl.Series(name, values, pl.String)
        for name, values in added.items()
        if part.find_column(name) is None
    ]
    return pl.DataFrame([*columns, *part.meta.get_columns()])
