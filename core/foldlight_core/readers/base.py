"""The shape of a reader, and what an upload may ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from foldlight_core.base.errors import FileError, InputError, LimitError
from foldlight_core.base.params import Params
from foldlight_core.base.registry import Registry
from foldlight_core.data.spectra import Spectra, Technique


@dataclass(frozen=True)
class Source:
    """One file. Its name serves messages and sample sheets; only its content picks the reader."""

    name: str
    content: bytes

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))


class ReadOptions(Params):
    """What a file does not say for itself."""

    name: str | None = Field(None, max_length=200)
    """A name for the dataset."""
    technique: Technique | None = None
    x_unit: str | None = Field(None, max_length=40)
    """The axis's unit. Kelvin is converted to °C."""
    y_unit: str | None = Field(None, max_length=40)
    """The unit of the readings, such as `absorbance`, `%transmittance` or `mdeg`."""
    x_offset: float = 0.0
    """Added to the axis, as when readings are numbered from a start temperature."""
    layout: Literal["rows", "columns", "long", "matrix", "bare"] | None = None
    """How a table holds its spectra, where that is ambiguous. `bare` is rows with no axis."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where a table's numbers, such as 1,234, leave it open."""
    encoding: str | None = Field(None, max_length=40)
    """A text file's encoding, such as `cp1251` or `gbk`, where the guess is wrong."""
    sample: str | None = Field(None, max_length=200)
    """The column that names the spectra."""
    channel: str | None = Field(None, max_length=200)
    """The channel to make the main one."""
    part: int | str | list[int | str] | None = None
    """Which parts of a file to take, by name or by number from 0. MATLAB: `[matrix, axis]`."""
    resample: bool = False
    """Interpolate spectra whose axes differ onto the range that they share."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            b"text".decode(encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is no known encoding; try 'cp1252'") from None
        return encoding


@dataclass(frozen=True)
class Limits:
    files: int = 10_000
    unpacked_bytes: int = 4 * 2**30
    values: int = 250_000_000

    def check_values(self, count: int) -> None:
        """Call before allocating what a header claims."""
        if count > self.values:
            raise LimitError(f"It claims {count:,} values; the limit is {self.values:,}.")


class ReaderBugError(FileError):
    """A reader failed in a way that it did not foresee."""


@contextmanager
def library_call() -> Iterator[None]:
    """Around a library that parses a file: whatever it raises, the file is at fault."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust library's panic is no `Exception`.
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise FileError(f"It is corrupt or cut short ({reason}).") from error


class Reader(ABC):
    """The docstring of a subclass is its entry in the reference."""

    format: ClassVar[str]
    fallback: ClassVar[bool] = False
    """Asked only after every other reader has passed the file by."""
    is_text: ClassVar[bool] = False
    """`read` gets the content as UTF-8 with `\\n` for line ends, whatever it was."""
    names_dataset: ClassVar[bool] = False
    """The name of its only part is the dataset's, in place of the file's."""
    picks_part: ClassVar[bool] = False
    """It applies the option `part` itself."""

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """A cheap look at the content."""

    @abstractmethod
    def read(self, source: Source, options: ReadOptions, limits: Limits) -> list[Spectra]:
        """The file's parts in file order, each on its own axis and named in `Spectra.name`.

        The caller puts the file's name before any message, reports any exception but an
        `InputError` as a bug, applies the options, names unnamed samples and joins the parts.
        """


READERS: Registry[Reader] = Registry(Reader, "foldlight_core.readers", "format")
