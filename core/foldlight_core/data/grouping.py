"""Find the rows that are replicates of one another."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.base.threads import row_blocks
from foldlight_core.data.labels import name_codes
from foldlight_core.data.spectra import Outline, column_key

_SUBJECT = re.compile(
    r"(patient|donor|subject|participant|volunteer|individual|animal|mouse|rat)"
    r"[ _.-]*(id|no|nr|number|code|name|#)?\.?"
)


def sample_codes(outline: Outline) -> Ints:
    """A number for each `sample`, however its name was capitalised."""
    column = outline.find_column("sample")
    return np.arange(outline.n_spectra) if column is None else name_codes(column)


def duplicate_codes(values: Floats) -> Ints:
    """A number for each distinct row, from a 64-bit hash of its readings."""
    odd = np.random.default_rng(0).integers(1 << 63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    hashes = np.empty(len(values), np.uint64)
    for block in row_blocks(len(values), max(1, (1 << 16) // values.shape[1])):
        # Adding zero makes −0 equal 0. Round numbers differ only in their high bits.
        bits = (values[block] + 0.0).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        hashes[block] = bits @ odd
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    return renumbered(first[codes])


def renumbered(codes: Ints) -> Ints:
    """From 0, without gaps."""
    return np.unique(codes, return_inverse=True)[1]


def count(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def groups_by_class(classes: Ints, groups: Ints, n_classes: int) -> Ints:
    """How many groups each class has rows in."""
    return np.bincount(np.unique(groups * n_classes + classes) % n_classes, minlength=n_classes)


def merged(groups: Ints, others: Ints) -> Ints:
    """Rows that are together in either numbering are together in the answer."""
    if count(others) == len(others):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(groups)
    links = coo_array((np.ones(n_rows), (groups, n_rows + others)), shape=(2 * n_rows,) * 2)
    return renumbered(connected_components(links, directed=False)[1][groups])


def straddling(groups: Ints, parts: Ints | Floats) -> Ints:
    """The rows whose part (or row of values) differs from that of their group's first row."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    differs = parts != parts[first[codes]]
    return np.flatnonzero(differs.reshape(len(groups), -1).any(axis=1))


def names_subjects(name: str) -> bool:
    """Whether a column's name says that it holds the person or animal that a sample came from."""
    return bool(_SUBJECT.fullmatch(column_key(name)))


def replicate_ids(outline: Outline, targets: Floats, ignored: Collection[str]) -> Iterator[str]:
    """The columns besides `sample` whose values repeat, each value with one target value."""
    skipped = {"sample", *map(column_key, ignored)}
    for column in outline.columns:
        if column_key(column.name) in skipped:
            continue
        if column.dtype.is_numeric() and column.n_unique() == len(column):
            continue
        codes = name_codes(column)
        repeated = np.bincount(codes)[codes] > 1
        # A measured number may recur by chance; it identifies nothing unless most rows share one.
        measured = column.dtype.is_float() and not (column == column.round()).all()
        repeats = repeated.mean() >= 0.5 if measured else repeated.any()
        if repeats and not len(straddling(codes, targets)):
            yield column.name
