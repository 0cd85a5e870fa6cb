"""Turns the files of one upload into one dataset."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError, InputError
from foldlight_core.data.spectra import Axis, Spectra, column_key
from foldlight_core.readers.adjust import (
    apply_options,
    choose_parts,
    named_by,
    named_by_id,
    wanted_parts,
    with_temperature,
)
from foldlight_core.readers.advice import export_advice
from foldlight_core.readers.archive import Unpacker
from foldlight_core.readers.base import READERS, Limits, Reader, ReaderBugError, ReadOptions, Source
from foldlight_core.readers.batches import LARGEST_FILE, read_batches
from foldlight_core.readers.companions import find_axis, find_sheet, lone_vector, on_axis
from foldlight_core.readers.joining import join, stacked_meta
from foldlight_core.readers.naming import Found, labelled
from foldlight_core.readers.sheets.join import join_sheet
from foldlight_core.readers.sheets.sheet import read_sheet
from foldlight_core.readers.tabular import TableReader
from foldlight_core.readers.text import as_utf8
from foldlight_core.readers.vendors.qpcr import refuse_derivatives, without_siblings

_log = logging.getLogger(__name__)
_NO_OPTIONS = ReadOptions()
_USUAL_LIMITS = Limits()


def read_upload(
    files: Sequence[Source],
    sheet: Source | None = None,
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = _USUAL_LIMITS,
) -> Spectra:
    """Read each file by its content, put all on one axis, and add the sheet's columns."""
    if not files:
        raise InputError("The upload has no files.")
    sources, reading = _chosen_files(Unpacker(limits).unpack(files), options, limits)
    if sheet is not None and Unpacker(limits).unpack([sheet]) != [sheet]:
        raise FileError(f"{sheet.name}: A sheet is one table, not a zip.")
    try:
        spectra = _dataset(sources, sheet, reading, limits)
    except FileError as error:
        # A closed format may be a zip, whose members are then blamed.
        blamed = [each for each in sources if str(error).startswith(f"{each.name}: ")]
        if advice := blamed and export_advice(
            each.name for each in (blamed if len(files) > 1 else [*blamed, *files])
        ):
            raise type(error)(f"{error} {advice}") from error
        with _blaming(files[0]):
            stray = find_sheet(sources, options, limits)
        if stray is None:
            raise
        if sheet is not None:
            raise FileError(
                f"{stray.name}: It seems to be a second sample sheet. Merge it with {sheet.name!r}."
            ) from error
        spectra = _dataset([each for each in sources if each is not stray], stray, reading, limits)
        spectra = spectra.noting(f"{stray.name!r} holds no spectra, and was taken as the sheet.")
    name = options.name or spectra.name or (files[0].path.stem if len(files) == 1 else None)
    return replace(spectra, name=name)


def _dataset(
    sources: list[Source], sheet: Source | None, options: ReadOptions, limits: Limits
) -> Spectra:
    found = _read_all(sources, options, limits)
    named, frames = labelled(found)
    spectra = join(named, options.resample, limits, meta=stacked_meta(frames))
    if options.sample is not None and spectra.find_column(options.sample) is not None:
        spectra = named_by(spectra, options.sample)
    elif not any("sample" in map(column_key, p.meta.columns) for _, parts in found for p in parts):
        spectra = named_by_id(spectra)
    if sheet is not None:
        origins = [s.name for s, parts in found for part in parts for _ in range(part.n_spectra)]
        with _blaming(sheet):
            spectra = join_sheet(spectra, origins, read_sheet(sheet, options, limits))
    if options.sample is not None:
        spectra = named_by(spectra, options.sample)
    meta, notes = with_temperature(spectra.meta)
    name = (
        found[0][1][0].name if len(sources) == 1 and _reader_for(sources[0]).names_dataset else None
    )
    return replace(spectra, meta=meta, name=name).noting(*notes)


def _read_all(sources: list[Source], options: ReadOptions, limits: Limits) -> Found:
    """Each file's parts. One file may be the axis of the others."""
    wanted = [sources[index] for index in without_siblings([source.name for source in sources])]
    notes = []
    if len(wanted) < len(sources):
        notes.append("Of the Bio-Rad run's files, only the Melt Curve RFU Results were read.")
    vectors = {}
    for source in wanted if len(wanted) > 1 else []:
        with _blaming(source):
            if vector := lone_vector(source, limits):
                vectors[source] = vector
    axis_file, axis = find_axis(vectors) or (None, None)
    batched = {} if axis_file else _batched(wanted, options, limits)
    found: Found = []
    room = limits.values
    for index, source in enumerate(wanted):
        if source is axis_file:
            continue
        with _blaming(source):
            refuse_derivatives(source.name)
            if index in batched:
                parts = [batched[index]]
            elif axis_file is None or axis is None:
                parts = _read(source, options, limits)
            else:
                bare = _read_numbered(source, vectors.get(source), options, limits)
                parts = [apply_options(on_axis(p, axis, axis_file.name), options) for p in bare]
            room -= sum(part.values.size * (1 + len(part.channels)) for part in parts)
            limits.check_values(limits.values - room)
        found.append((source, [part.noting(*notes) for part in parts] if notes else parts))
    return found


def _batched(sources: list[Source], options: ReadOptions, limits: Limits) -> dict[int, Spectra]:
    """By index, the spectra of those files that can be read together."""
    if len(sources) == 1:
        return {}
    tables = {}
    for index, source in enumerate(sources):
        with suppress(InputError), _blaming(source):
            if len(source.content) <= LARGEST_FILE and type(_reader_for(source)) is TableReader:
                tables[index] = source.content
    with _blaming(sources[0]):
        return read_batches(tables, lambda n: _read(sources[n], options, limits), options, limits)


def _read_numbered(
    source: Source, vector: tuple[str, Floats] | None, options: ReadOptions, limits: Limits
) -> list[Spectra]:
    if vector:
        return [Spectra.build(vector[1], Axis(np.arange(1.0, len(vector[1]) + 1)))]
    bare = ReadOptions(layout="bare", decimal=options.decimal, encoding=options.encoding)
    return _read(source, bare, limits)


@contextmanager
def _blaming(source: Source) -> Iterator[None]:
    """Name the file in any fault, and log one that no reader foresaw."""
    try:
        yield
    except InputError as error:
        kind = FileError if type(error) is InputError else type(error)
        raise kind(f"{source.name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        _log.exception("a reader failed")
        raise ReaderBugError(
            f"{source.name}: Reading it failed unexpectedly ({type(error).__name__}). The file may "
            "be damaged, but the fault may be Foldlight's own; the details are in its log."
        ) from error


def _chosen_files(
    sources: list[Source], options: ReadOptions, limits: Limits
) -> tuple[list[Source], ReadOptions]:
    """Among several files, `part` may name some, with wildcards. If not, it is for each file."""
    if len(sources) == 1 or not wanted_parts(options):
        return sources, options
    whole_files = options.model_copy(update={"part": None})
    patterns = [each.casefold() for each in wanted_parts(options) if isinstance(each, str)]
    if not patterns and _has_one_part(sources[0], whole_files, limits):
        chosen = choose_parts([source.name for source in sources], options)
        return [sources[index] for index in chosen], whole_files

    def is_named(source: Source) -> bool:
        names = [each.casefold() for each in (str(source.path), source.path.name, source.path.stem)]
        return any(name == each or fnmatchcase(name, each) for name in names for each in patterns)

    named = list(filter(is_named, sources))
    return (named, whole_files) if named else (sources, options)


def _has_one_part(source: Source, options: ReadOptions, limits: Limits) -> bool:
    with suppress(InputError), _blaming(source):
        return len(_read(source, options, limits)) == 1
    return False


@cache
def _readers() -> list[Reader]:
    return [kind() for kind in sorted(READERS.members.values(), key=lambda kind: kind.fallback)]


def _reader_for(source: Source) -> Reader:
    if not source.content:
        raise FileError("It is empty.")
    for reader in _readers():
        if reader.recognises(source):
            return reader
    raise FileError(
        f"It is a binary file in none of the known formats: {', '.join(READERS.members)}. "
        "Export its readings as text, CSV or a workbook."
    )


def _read(source: Source, options: ReadOptions, limits: Limits) -> list[Spectra]:
    reader = _reader_for(source)
    content, notes = source.content, tuple[str, ...]()
    if reader.is_text:
        content, notes = as_utf8(content, options.encoding)
    parts = reader.read(Source(source.name, content), options, limits)
    if not parts:
        raise FileError("It holds no spectra.")
    if not reader.picks_part:
        parts = [parts[index] for index in choose_parts([part.name for part in parts], options)]
    return [apply_options(part, options).noting(*notes) for part in parts]
