"""Gives each spectrum its row of a sample sheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from foldlight_core.base.errors import FileError, listing
from foldlight_core.data.spectra import Outline, Spectra, column_key
from foldlight_core.readers.sheets.sheet import Sheet
from foldlight_core.readers.tables.by_row import metadata
from foldlight_core.readers.tables.cells import clean_text, is_name_column, typed_column

_WELL = re.compile(r"([a-z]{1,2})[ :_-]?0*(\d{1,2})")


@dataclass(frozen=True)
class Match:
    """A column of the sheet, tried against one way of naming the spectra."""

    column: str
    own: str
    names: list[str]
    rows: list[frozenset[int]]
    """For each spectrum, the sheet's rows that bear its name."""

    @property
    def count(self) -> int:
        return sum(map(bool, self.rows))

    def only(self, spectra: list[int]) -> "Match":
        names = [self.names[index] for index in spectra]
        return replace(self, names=names, rows=[self.rows[index] for index in spectra])


@dataclass(frozen=True)
class Coverage:
    """Which row of a sheet each spectrum has, if any."""

    keys: list[Match]
    """The columns by which spectra were found, the one that names them first."""
    rows: list[int | None]
    notes: list[str]


def join_sheet(spectra: Spectra, files: Sequence[str], sheet: Sheet) -> Spectra:
    """`files` has the file that each spectrum came from."""
    found = coverage(spectra, files, sheet.cells)
    key = found.keys[0]
    meta, notes = _merged(spectra, sheet, found.rows, key)
    if lacking := dict.fromkeys(n for n, r in zip(key.names, found.rows, strict=True) if r is None):
        notes.append(
            f"The sheet has no row for the {key.own} {listing(lacking)}; their values are blank."
        )
    return replace(spectra, meta=meta).noting(*sheet.notes, *notes, *found.notes)


def coverage(outline: Outline, files: Sequence[str], cells: pl.DataFrame) -> Coverage:
    """Refuses a sheet that names none of the spectra."""
    matches = _column_matches(outline, files, cells)
    best = _key(matches, files)
    named = [name for name in cells.columns if is_name_column(name)]
    # A column of values may meet a few names by chance, as a dose meets a capillary's number.
    needed = outline.n_spectra if named else min(outline.n_spectra, cells.height)
    if not best.count or (best.column not in named and best.count < needed):
        column = named[0] if named else best.column
        raise FileError(
            f"It names none of the spectra: it has no row for the sample "
            f"{listing(outline.samples, most=4)}. Its column {column!r} has "
            f"{listing(cells[column], most=4)}. Give it a column 'sample', 'well' or 'file' with "
            "the spectra's names."
        )
    keys = [best, *_origins(outline, cells, matches)]
    rows = [frozenset.intersection(*each) for each in zip(*(k.rows for k in keys), strict=True)]
    covered = [index for index, each in enumerate(rows) if each]
    if not covered:
        raise FileError(f"No spectrum matches it in all of {listing(k.column for k in keys)}.")
    others = [each.only(covered) for each in matches if each is not best]
    whole = [each for each in others if each.count == len(covered)]
    picked = _one_row_each(cells, [replace(best, rows=rows).only(covered), *whole])
    chosen = dict(zip(covered, picked, strict=True))
    used = frozenset().union(*set(rows))
    spare = [name for row, name in enumerate(cells[best.column]) if row not in used and name]
    note = f"The sheet has rows that match no spectrum: {listing(spare, most=4)}."
    return Coverage(keys, list(map(chosen.get, range(len(rows)))), [note] if spare else [])


def _key(matches: list[Match], files: Sequence[str]) -> Match:
    """The column that finds the most of the sheet's rows, in the fewest spectra.

    A file of many spectra finds a row only where no column names the spectrum itself.
    """
    own = [each for each in matches if each.own != "file" and each.count]
    candidates = own if own and len(set(files)) < len(files) else matches
    return max(candidates, key=lambda each: (len(frozenset().union(*set(each.rows))), -each.count))


def _origins(outline: Outline, cells: pl.DataFrame, matches: list[Match]) -> list[Match]:
    """The sheet's columns that say which file or dataset a row is of, since wells repeat."""
    found = [
        each
        for each in matches
        if each.own == "file" and column_key(each.column).startswith("file")
    ]
    own = outline.find_column("dataset")
    for column in cells.iter_columns():
        if own is not None and column_key(column.name) == "dataset":
            names = own.cast(pl.String).fill_null("").to_list()
            rows: dict[str, set[int]] = {}
            for row, name in enumerate(column):
                rows.setdefault(name, set()).add(row)
            frozen = {name: frozenset(each) for name, each in rows.items()}
            listed = [frozen.get(name, frozenset()) for name in names]
            if any(listed):
                found.append(Match(column.name, "dataset", names, listed))
    return found


def _column_matches(spectra: Outline, files: Sequence[str], cells: pl.DataFrame) -> list[Match]:
    """The best first. Columns that are named for the job are tried before any other."""
    names = {"file": list(files)} | {
        column_key(column.name): column.cast(pl.String).fill_null("").to_list()
        for column in spectra.meta.iter_columns()
        if is_name_column(column.name) and column_key(column.name) != "file"
    }
    if len(names) == 1:
        names["sample"] = spectra.samples
    named = [name for name in cells.columns if is_name_column(name)]
    ids = [name for name in named if column_key(name) == "id" and "id" not in names]
    others = [name for name in cells.columns[:20] if name not in named]
    tried: list[Match] = []
    for columns in ([name for name in named if name not in ids], ids, others):
        found = [
            _match(cells[column], own, names[own])
            for column in columns
            for own in _counterparts(column, list(names))
        ]
        tried += sorted(found, key=lambda each: (-each.count, -len(set(each.rows))))
        if any(each.count for each in found):
            return [each for each in tried if each.count]
    return tried


def _counterparts(column: str, own: list[str]) -> list[str]:
    """The spectra's columns that a sheet's column may stand for, the likeliest first."""
    key = column_key(column)
    same = [name for name in own if key.startswith(name) or name.startswith(key)]
    general = [name for name in ("sample", "well", "file") if name in own]
    return list(dict.fromkeys([*same, *general, *(["id"] if "id" in own and not same else [])]))


def _match(column: pl.Series, own: str, names: list[str]) -> Match:
    """Case, a well's zeros and a file's folder or suffix matter only where they tell two apart."""
    loosened = {name: _loose(name) for name in {*names, *column}}
    spellings = Counter(loosened[name] for name in set(names))
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    bare: dict[str, list[int]] = {}
    for row, cell in enumerate(column):
        loose.setdefault(loosened[cell], []).append(row)
        if spellings[loosened[cell]] > 1:
            exact.setdefault(cell, []).append(row)
        if own == "file":
            bare.setdefault(loosened[cell].rpartition("/")[2], []).append(row)

    def rows(name: str) -> frozenset[int]:
        if name in exact:
            return frozenset(exact[name])
        forms = _path_forms(loosened[name]) if own == "file" else [loosened[name]]
        found = next(filter(None, map(loose.get, forms)), None) or bare.get(loosened[name])
        return frozenset(found or ()) if name else frozenset()

    by_name = {name: rows(name) for name in set(names)}
    return Match(column.name, own, names, [by_name[name] for name in names])


def _loose(name: str) -> str:
    text = " ".join(clean_text(name).casefold().replace("\\", "/").split())
    well = _WELL.fullmatch(text)
    if well:
        return well[1] + well[2]
    return text.removesuffix(".0") if text[:-2].isdigit() else text


def _path_forms(path: str) -> Iterator[str]:
    parts = path.split("/")
    for start in range(len(parts)):
        yield (tail := "/".join(parts[start:]))
        yield _loose(re.sub(r"\.[^./]*$", "", tail))


def _one_row_each(cells: pl.DataFrame, matches: list[Match]) -> list[int]:
    """Where one column leaves several rows, as a well does over two plates, others narrow them."""
    chosen, settled = [], {}
    for index, name in enumerate(matches[0].names):
        candidates = tuple(match.rows[index] for match in matches)
        if candidates not in settled:
            rows = candidates[0]
            for match, others in zip(matches[1:], candidates[1:], strict=True):
                if match.column != matches[0].column and is_name_column(match.column):
                    if not rows & others and match.own != matches[0].own:
                        raise FileError(f"It has no row for {name!r} of {match.names[index]!r}.")
                    rows = (rows & others) or rows
            if len(rows) > 1 and len({cells.row(row) for row in rows}) > 1:
                raise FileError(f"It has {len(rows)} different rows for {name!r}.")
            settled[candidates] = min(rows)
        chosen.append(settled[candidates])
    return chosen


def _merged(
    spectra: Spectra, sheet: Sheet, chosen: list[int | None], key: Match
) -> tuple[pl.DataFrame, list[str]]:
    """The sheet may rename samples, but it overwrites nothing else that the files say."""
    columns = {column_key(column.name): column for column in spectra.meta.iter_columns()}
    notes = []
    # An export with no names numbers its samples by capillary, and the instrument's table has them.
    unnamed = (
        "capillary" in columns and spectra.samples == columns["capillary"].cast(pl.String).to_list()
    )
    rows = pl.Series(chosen, dtype=pl.UInt32)
    for cells in (column.gather(rows).fill_null("") for column in sheet.cells.iter_columns()):
        added, name = typed_column(cells.name, cells.to_list(), sheet.mark), column_key(cells.name)
        name = "sample" if unnamed and name in ("sample id", "sample name") else name
        own = columns.get(name)
        if own is None:
            columns[name] = added
        elif cells.name == key.column or name == "file" or _agree(own, added):
            continue
        elif name == "sample":
            columns[name] = added.cast(pl.String).fill_null(own.cast(pl.String)).alias(own.name)
            if key.own != "sample" and not unnamed and not _are_file_names(own, key):
                columns["sample (file)"] = own.alias("sample (file)")
        else:
            columns[f"{name} (sheet)"] = added.alias(f"{cells.name} (sheet)")
            notes.append(f"The files have their own {own.name!r}; the sheet's is '{name} (sheet)'.")
    return metadata(list(columns.values())), notes


def _agree(own: pl.Series, added: pl.Series) -> bool:
    return all(b is None or a == b for a, b in zip(own, added, strict=True))


def _are_file_names(samples: pl.Series, key: Match) -> bool:
    pairs = zip(samples.cast(pl.String).fill_null(""), key.names, strict=True)
    return key.own == "file" and all(sample in file for sample, file in pairs)
