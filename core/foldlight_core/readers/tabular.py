"""The readers of delimited text and of workbooks, which hand known exports to their vendors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foldlight_core.base.errors import FileError, InputError, listing
from foldlight_core.data.spectra import Spectra
from foldlight_core.data.units import TEMPERATURE_UNITS
from foldlight_core.numerics.interpolation import interpolate
from foldlight_core.readers.adjust import choose_parts
from foldlight_core.readers.base import Limits, Reader, ReadOptions, Source
from foldlight_core.readers.tables import channels
from foldlight_core.readers.tables.delimiters import delimiter_of_numbers, delimiter_of_words
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.located import NoTableError
from foldlight_core.readers.tables.table import read_table
from foldlight_core.readers.tables.worksheets import Workbook, is_workbook
from foldlight_core.readers.text import opening
from foldlight_core.readers.vendors import nanotemper, qpcr, uncle
from foldlight_core.readers.vendors.chirascan import ChirascanReader
from foldlight_core.readers.vendors.exports import QPCR, Export, find_export
from foldlight_core.readers.vendors.jasco_text import JascoTextReader

_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19]")
_RUN_SETTING = re.compile(rb'(?m)^"?(\* |Block Type)')
_SECTION = re.compile(rb'(?m)^"?\[([A-Z][\w ]+)\]"?[\t,; ]*$')
_LINE_OF_NUMBERS = re.compile(rb'(?m)^[ \t,;"]*[-+]?\d.*')
# A fault on any other worksheet refuses the workbook, since spectra would be lost with it.
_DESCRIPTIVE = re.compile(
    r"(?i)(?<![a-z])(notes?|read ?me|info(rmation)?|layout|plate ?map|set-?up|settings|protocol"
    r"|meta ?data|summary|overview|peaks)(?![a-z])"
)


class TableReader(Reader):
    """Text delimited by commas, semicolons, tabs, bars or spaces: a spectrum a row or a column,
    long form, blocks, or a 2D-IR matrix. Most instruments' text exports are such tables."""

    format = "table"
    is_text = True
    fallback = True
    picks_part = True

    def recognises(self, source: Source) -> bool:
        if source.content.startswith((b"\xff\xfe", b"\xfe\xff")):
            return True
        return not _CONTROL_CHARACTER.search(opening(source.content, 512))

    def read(self, source: Source, options: ReadOptions, limits: Limits) -> list[Spectra]:
        text = source.content
        if parts := _read_sections(text, options, limits):
            return parts
        export, delimiter = find_export(text), None
        if export and (numbers := _LINE_OF_NUMBERS.findall(text, 0, 1 << 18)):
            # An export's settings may be longer than its readings, and punctuated otherwise.
            delimiter = delimiter_of_numbers(b"\n".join(numbers)) if len(numbers) > 3 else None
        parts = _read_grid(CellGrid.parse(text, delimiter), export, options, limits)
        return [parts[index] for index in choose_parts([part.name for part in parts], options)]


class WorkbookReader(Reader):
    """Excel and OpenDocument workbooks, each worksheet a part, and the workbooks of Prometheus,
    Panta, Tycho, UNcle and qPCR instruments."""

    format = "workbook"
    picks_part = True

    def recognises(self, source: Source) -> bool:
        return is_workbook(source.content)

    def read(self, source: Source, options: ReadOptions, limits: Limits) -> list[Spectra]:
        book = Workbook(source.content, limits)
        if nanotemper.is_export(book):
            return nanotemper.read_workbook(book, options, limits)
        return _read_sheets(book.names, book.grid, "Worksheet", options, limits)


def _read_sections(text: bytes, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """QuantStudio's text export has a `[title]` where its workbook has a worksheet.

    No parts, for any other text.
    """
    if not _RUN_SETTING.search(text, 0, 1024) or not (titles := list(_SECTION.finditer(text))):
        return []
    stops = [title.start() for title in titles[1:]] + [len(text)]
    spans = {t[1].decode(): (t.end(), stop) for t, stop in zip(titles, stops, strict=True)}

    def grid(name: str) -> CellGrid:
        start, stop = spans[name]
        own = text[start:stop]
        # Blank lines keep the numbers of the others.
        return CellGrid.parse(b"\n" * text.count(b"\n", 0, start) + own, delimiter_of_words(own))

    return _read_sheets(list(spans), grid, "Section", options, limits)


def _read_grid(
    grid: CellGrid, export: Export | None, options: ReadOptions, limits: Limits
) -> list[Spectra]:
    if export is None:
        return read_table(grid, options, limits)
    return [export.described(part) for part in export.read(grid, options, limits)]


def _read_sheet(name: str, grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """A worksheet may be an instrument's text export that was opened and saved."""
    text = Source(name, grid.content.replace(grid.separator.encode(), b"\t"))
    for reader in (JascoTextReader(), ChirascanReader()):
        if reader.recognises(text):
            return reader.read(text, options, limits)
    return _read_sections(text.content, options, limits) or _read_grid(
        grid, find_export(grid.content), options, limits
    )


def _read_sheets(
    names: Sequence[str],
    grid_of: Callable[[str], CellGrid],
    kind: str,
    options: ReadOptions,
    limits: Limits,
) -> list[Spectra]:
    chosen = [names[index] for index in choose_parts(names, options)]
    if (options.part is None or any(map(qpcr.is_melt, chosen))) and (
        melts := qpcr.read_run(names, grid_of, options, limits)
    ):
        return [QPCR.described(melt) for melt in melts]
    whole = options.model_copy(update={"part": None})
    parts: list[tuple[str, Spectra]] = []
    spare: dict[str, InputError] = {}
    for name in chosen:
        try:
            parts += [(name, part) for part in _read_sheet(name, grid_of(name), whole, limits)]
        except NoTableError as error:
            spare[name] = error
        except InputError as error:
            if len(chosen) > 1 and isinstance(error, FileError) and _DESCRIPTIVE.search(name):
                spare[name] = error
                continue
            hint = f" The option 'part' chooses {kind.lower()}s." if len(chosen) > 1 else ""
            raise type(error)(f"{kind} {name!r}: {error}{hint}") from error
    if not parts:
        reasons = (f"{kind} {name!r}: {error}" for name, error in spare.items())
        raise FileError(next(reasons, "It has no visible worksheet."))
    notes = [f"No spectra were found on the {kind.lower()}s {listing(spare)}."] if spare else []
    if len({name for name, _ in parts}) == 1:
        return [part.noting(*notes) for _, part in parts]
    return [part.noting(*notes) for part in _as_channels(parts) or _as_samples(parts)]


def _as_channels(parts: list[tuple[str, Spectra]]) -> list[Spectra]:
    """Worksheets that are quantities, ramps or dyes of the same samples; if not, nothing."""
    dyes = all(part.acquisition.get("assay") == "dye" for _, part in parts)
    groups: dict[str, dict[str, Spectra]] = {}
    for name, part in parts:
        heading = channels.read_heading(name)
        if dyes and not heading.cooling:
            heading = channels.Heading("", name)
        ramp = heading.cooling and part.axes[0].unit in TEMPERATURE_UNITS
        key = channels.Heading("", heading.channel or channels.SIGNAL, ramp).key
        own = groups.setdefault(heading.sample, {})
        if key in own or key == "reference" or part.channels or len(part.axes) > 1:
            return []
        own[key] = part
    folded = []
    for name, own in groups.items():
        main = channels.main_channel(list(own))
        spectra = own.pop(main)
        if not own or not all(_belongs_to(part, key, spectra) for key, part in own.items()):
            return []
        others = {k: interpolate(p.values, p.axis, spectra.axis.values) for k, p in own.items()}
        spectra = replace(spectra, channel=main, channels=others, name=name or None)
        folded.append(spectra.noting(channels.channels_note(spectra)))
    return folded


def _belongs_to(part: Spectra, channel: str, main: Spectra) -> bool:
    """A voltage or a cooling ramp is no sample, even where it has an axis of its own."""
    if part.samples != main.samples or part.axis.unit != main.axis.unit:
        return False
    return channels.is_auxiliary(channel) or np.array_equal(part.axis.values, main.axis.values)


def _as_samples(parts: list[tuple[str, Spectra]]) -> list[Spectra]:
    """Each worksheet as a part, but for derivatives of the others."""
    derived = [n for n, _ in parts if channels.read_heading(n).channel.endswith("derivative")]
    notes = []
    if 0 < len(derived) < len(parts):
        parts = [(name, part) for name, part in parts if name not in derived]
        notes.append(f"Derivatives were left out; the option 'part' reads {listing(derived)}.")
    if all("UNcle" in part.acquisition.get("instrument", "") for _, part in parts):
        parts = uncle.as_wells(parts)
    return [replace(part, name=name).noting(*notes) for name, part in parts]
