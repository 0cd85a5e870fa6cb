"""Options that several commands take."""

import json
import re
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from foldlight_client.errors import FoldlightError
from foldlight_client.local import DEFAULT_URL

if TYPE_CHECKING:
    from foldlight_client.client import Client

AsJson = Annotated[bool, Option("--json", help="Print the service's answer as JSON.")]
Tags = Annotated[list[str] | None, Option(help="A tag to give it. Repeatable.")]
Where = Annotated[
    list[str] | None,
    Option(help="Keep spectra: class=a, ph=6..8, ph=7.., row=12, or lot= for blank. Repeatable."),
]
Exclude = Annotated[
    list[str] | None, Option(help="Then drop spectra, written as for --where. Repeatable.")
]
_NUMBER = r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?"
_RANGE = re.compile(rf"(?P<min>{_NUMBER})?\.\.(?P<max>{_NUMBER})?")
_BARE_LIST = re.compile(r"""\[([^][{}"']+)\]""")


@dataclass(frozen=True)
class Connection:
    url: Annotated[
        str | None, Option(help=f"The service. Default: FOLDLIGHT_URL, or {DEFAULT_URL}.")
    ] = None
    key: Annotated[
        str | None, Option(help="Default: FOLDLIGHT_KEY, or the key of a service on this machine.")
    ] = None
    patience: Annotated[
        float, Option(min=0, help="Seconds to retry for, while the service is down or busy.")
    ] = 30

    def open(self) -> "Client":
        # httpx would load its own command, with Click and Pygments: a third of our start-up.
        sys.modules.setdefault("httpx._main", cast(Any, None))
        from foldlight_client.client import Client
        from foldlight_client.commands.terminal import tell

        return Client(
            self.url,
            self.key,
            patience=self.patience,
            on_retry=lambda cause: tell(f"{cause} Retrying.", style="yellow"),
            on_message=tell,
        )


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Metadata by file name, sample or well."),
    ] = None
    name: Annotated[str | None, Option(help="A name for the dataset.")] = None
    technique: Annotated[
        str | None, Option(help="raman, ftir, nir, 2dir, cd, uv or fluorescence.")
    ] = None
    x_unit: Annotated[str | None, Option(help="The axis's unit: cm-1, nm, C, K.")] = None
    y_unit: Annotated[str | None, Option(help="The readings' unit: absorbance, mdeg.")] = None
    sample: Annotated[str | None, Option(help="The column that names the spectra.")] = None
    encoding: Annotated[
        str | None, Option(help="A text file's encoding, such as cp1251, if it is misread.")
    ] = None
    x_offset: Annotated[float | None, Option(help="Added to the axis.")] = None
    layout: Annotated[str | None, Option(help="rows, columns, long or matrix.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, where it is unclear.")] = None
    channel: Annotated[str | None, Option(help="The channel to make the main one.")] = None
    part: Annotated[
        list[str] | None, Option(help="A part of the file, by name or number. Repeatable.")
    ] = None
    resample: Annotated[
        bool, Option("--resample", help="Interpolate spectra whose axes differ.")
    ] = False

    def arguments(self) -> dict[str, Any]:
        """Those that were given, for `Client.upload` and `Client.predict`."""
        parts = [int(each) if each.isdecimal() else each for each in self.part or []]
        every = asdict(self) | {"part": parts[0] if len(parts) == 1 else parts or None}
        return {name: v for name, v in every.items() if v is not None and v is not False}


@dataclass(frozen=True)
class Spec:
    spec: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A job spec, as JSON or TOML; options add to it."),
    ] = None
    param: Annotated[
        list[str] | None,
        Option("--param", "-p", help="NAME=VALUE, such as model.kind=lda or targets=[fat,water]."),
    ] = None
    step: Annotated[
        list[str] | None, Option(help="A step's name, or its JSON. Repeatable, in order.")
    ] = None
    where: Where = None
    exclude: Exclude = None
    seed: Annotated[int | None, Option(help="The same spec and seed give the same result.")] = None

    def build(self, analysis: str | None) -> dict[str, Any]:
        """The spec without its dataset."""
        spec = load_spec(self.spec) if self.spec else {}
        if analysis and spec.setdefault("analysis", analysis) != analysis:
            raise FoldlightError(f"{self.spec} is a spec for {spec['analysis']}, not {analysis}.")
        for name, value in pairs("--param", self.param):
            *parents, leaf = ["params", *name.split(".")]
            section = spec
            for parent in parents:
                section = _section(section, parent, dict)
            section[leaf] = _value(value)
        for step in map(_value, self.step or []):
            _section(spec, "steps", list).append({"step": step} if isinstance(step, str) else step)
        for name, given in (("where", self.where), ("exclude", self.exclude)):
            if given:
                add_conditions(_section(spec, name, dict), f"--{name}", given)
        return spec if self.seed is None else spec | {"seed": self.seed}


def add_conditions(conditions: dict[str, Any], option: str, given: list[str]) -> dict[str, Any]:
    """Add each COLUMN=VALUE to the entries of a `where` or an `exclude`."""
    for column, text in pairs(option, given):
        condition = _condition(column, text)
        earlier = conditions.setdefault(column, [])
        if isinstance(condition, list) and not isinstance(earlier, dict):
            conditions[column] = (earlier if isinstance(earlier, list) else [earlier]) + condition
        elif earlier == []:
            conditions[column] = condition
        else:
            raise FoldlightError(f"{option} takes either values or one range for {column!r}.")
    return conditions


def _condition(column: str, text: str) -> list[Any] | dict[str, Any]:
    """A value stays text, so that 007 and 1.10 are not taken for other numbers."""
    if text != ".." and (ends := _RANGE.fullmatch(text)):
        return {name: float(end) for name, end in ends.groupdict().items() if end}
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            return cast(list[Any] | dict[str, Any], _json(text))
    if column.lower() in ("row", "#row") and text.isdecimal():
        return [int(text)]
    return [text or None]


def load_spec(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        if path.suffix.lower() == ".toml":
            spec: Any = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        else:
            spec = json.loads(path.read_bytes())
        json.dumps(spec, allow_nan=False)
    except (ValueError, TypeError) as error:
        raise FoldlightError(f"{path} is not a JSON or TOML spec: {error}") from error
    if not isinstance(spec, dict):
        raise FoldlightError(f"{path} must hold one object, with `params`, `steps` and so on.")
    return spec


def _section(parent: dict[str, Any], name: str, kind: type) -> Any:
    section = parent.setdefault(name, kind())
    if not isinstance(section, kind):
        raise FoldlightError(f"Cannot add to {name!r}, which is {section!r}.")
    return section


def pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    for text in given or []:
        if "=" not in text:
            raise FoldlightError(f"{option} takes NAME=VALUE, not {text!r}.")
    return [(name, value) for name, _, value in (text.partition("=") for text in given or [])]


def _value(text: str) -> Any:
    """JSON where it is JSON, a list where it is `[a,b]`, and otherwise the text itself."""
    try:
        return _json(text)
    except ValueError as error:
        # Windows' shells take the double quotes away.
        if bare := _BARE_LIST.fullmatch(text):
            return [_value(each.strip()) for each in bare[1].split(",")]
        if text.startswith(("[", "{")):
            raise FoldlightError(f"{text} is not JSON; names need double quotes.") from error
        return text


def _json(text: str) -> Any:
    value = json.loads(text)
    json.dumps(value, allow_nan=False)
    return value
