"""Units and column labels, as people spell them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from foldlight_core.base.arrays import Floats

TEMPERATURE_UNITS = ("C", "K", "F")
MOLAR = {"M": 1.0, "mM": 1e-3, "uM": 1e-6, "nM": 1e-9, "pM": 1e-12}

# Only the case tells nM from nm.
_MOLAR_UNIT = re.compile(r"([muμnp]?)(?:M|(?i:molar|mol/l|mol·?l-1))")
_X_UNITS = {
    "cm-1": r"cm\^?[({]?-?1[)}]?|1?/cm|rcm|(rel\.?|relative)(1/cm|cm-1)|wavenumbers?",
    "nm": r"nm\.?|nanomet(er|re)s?",
    "um": r"[uμ]m|micromet(er|re)s?|microns?",
    # A degree sign may have been garbled by a change of encoding.
    "C": r"(o|\W|[^ -~]{1,2}|â°|deg\.?|degrees?)?(c|celsius|centigrade)",
    "K": r"(°|deg\.?|degrees?)?(k|kelvins?)",
    "F": r"(°|deg\.?|degrees?)?(f|fahrenheit)",
    "s": r"s|secs?|seconds?",
    "min": r"mins?|minutes?",
}
_Y_UNITS = {
    "absorbance": r"abs\.?|absorbance|absorption|od|opticaldensity|log\(?1/[rt]\)?",
    "mAU": r"mau|(abs\.?|absorbance)[(\[]mau[)\]]",
    "kubelka_munk": r"kubelka[-_]?munk|k-?m",
    "%transmittance": r"%t|t%|t\(%\)|%transmi\w+|transmi\w+[(\[]?%t?[)\]]?",
    "transmittance": r"transmittance|transmission",
    "%reflectance": r"%r|r%|r\(%\)|%reflectance|reflectance[(\[]?%r?[)\]]?",
    "reflectance": r"reflectance",
    "mdeg": r"mdeg|millidegrees?(\(theta\))?|(cd|ellipticity|circulardichroism)[(\[]mdeg[)\]]",
    "delta_epsilon": r"delta_?epsilon|δε|mol\.cd",
    "mre": r"mre|mean_?residue_?ellipticity",
    "counts": r"(ccd)?(counts?|cnts?|cts)|intensity[(\[](counts|cnts?)[)\]]",
}
_QUANTITIES = {
    "temperature": r"((sample|samp\.?|block|well|cell|set|actual|measured|jacket|probe) )?"
    r"temp(\.|eratur[ea]?|érature)?( \((un|re)folding\)| \((heat|cool)ing\))?"
    r"( for .+?)?|t°( .+)?",
    "wavenumber": r"wave ?numbers?|wn|wellenzahl|raman ?shifts?|shift",
    "wavelength": r"((emission|em) )?(wave ?lengths?|wavel\.?|wl)|wellenlänge|lambda|λ",
    "spectral": r"wave|frequency",
    "time": r"(elapsed )?time|zeit",
    "counter": r"reading( number)?|cycle( number| ?#)?|index|pixel|point|step|row"
    r"|no\.?|nr\.?|unnamed: 0",
}
_USUAL_UNITS = {"temperature": "C", "wavenumber": "cm-1", "wavelength": "nm"}
_QUANTITY_OF = {"cm-1": "wavenumber", "nm": "wavelength", "C": "temperature"}
_LABEL = re.compile(r"(.*?) ?[(\[] ?(.+?) ?[)\]]|(.+?)(?: in | ?/ ?|, ?| |(?=°))(\S+|deg\S* \w+)")
_WITH_UNIT = re.compile(r"(.*?[^\d\s_(\[]|.*?\w(?= ?[(\[]))[ _]?[(\[ _]([\w/]+)[)\]]?")
_DENATURANT = r"urea|g(dm|dn|nd|u|ua)?[-. ]?h?cl|guanidin\w+( \w*chloride| hcl)?|denaturant"

# R's read.csv turns `Raman shift (cm-1)` into `Raman.shift..cm.1.`
_RESPELLED_BY_R = re.compile(r"([a-z]+(?:\.[a-z]+)?)\.{2,3}([a-z]+(?:\.1)?)\.")


@dataclass(frozen=True)
class Label:
    """What a column's header says: `Temp (°C)` is a temperature in C."""

    quantity: str | None = None
    stated_unit: str | None = None

    @property
    def unit(self) -> str | None:
        return self.stated_unit or _USUAL_UNITS.get(self.quantity or "")

    @property
    def is_spectral(self) -> bool:
        return self.quantity in ("wavenumber", "wavelength", "spectral")

    @property
    def is_physical(self) -> bool:
        """Whether spectra or melts are measured along it."""
        return self.is_spectral or self.quantity == "temperature"

    @property
    def is_axis(self) -> bool:
        """Whether it is the axis of a table in whose corner it stands."""
        return self.is_physical or self.quantity == "concentration"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:200]).casefold().replace("−", "-").strip()


class _Spellings:
    """Names with their patterns, tried in order as one expression: headers come in thousands."""

    def __init__(self, patterns: dict[str, str]) -> None:
        self._names = {f"g{index}": name for index, name in enumerate(patterns)}
        forms = (f"(?P<{group}>{patterns[name]})" for group, name in self._names.items())
        self._any = re.compile("|".join(forms))

    def __call__(self, text: str) -> str | None:
        match = self._any.fullmatch(text)
        return None if match is None else self._names[str(match.lastgroup)]


_x_unit, _y_unit, _quantity = map(_Spellings, (_X_UNITS, _Y_UNITS, _QUANTITIES))


@lru_cache(maxsize=1024)
def x_unit(spelling: str) -> str | None:
    """Our name for an axis unit, or None for one that we do not know."""
    text = unicodedata.normalize("NFKC", spelling[:200]).replace(" ", "").strip("()[]")
    if molar := _MOLAR_UNIT.fullmatch(text):
        return molar[1].replace("μ", "u") + "M"
    return _x_unit(_folded(text))


@lru_cache(maxsize=1024)
def y_unit(spelling: str) -> str | None:
    """Our name for the unit of a reading, or None for one that we do not know."""
    text = _folded(spelling).replace(" ", "")
    return _y_unit(text) or _y_unit(re.sub(r"[(\[]a\.?u\.?[)\]]$", "", text))


def stated_y_unit(spelling: str | None) -> str | None:
    """Where a label is known to be that of a reading, one letter is enough."""
    letters = {"a": "absorbance", "t": "transmittance", "r": "reflectance"}
    return letters.get(_folded(spelling or "")) or y_unit(spelling or "")


@lru_cache(maxsize=4096)
def read_label(header: str) -> Label:
    label = _spelled_label(header)
    if label.stated_unit in MOLAR and label.is_spectral:
        return Label(label.quantity, x_unit((label.stated_unit or "").lower()))
    return label if label.quantity else _concentration(header)


@lru_cache(maxsize=1024)
def corner_label(cell: str) -> Label:
    """A table's first header, which is seldom a sample's name, and may name both its sides."""
    if (label := read_label(cell)).quantity:
        return label
    if re.fullmatch(_DENATURANT, _folded(cell)):
        return Label("concentration", "M")
    if dose := re.fullmatch(r"(?i)(?:conc(?:\.|entration)?|(pH))(?: ?[(\[](.+)[)\]])?", cell):
        return Label("concentration", "pH" if dose[1] else dose[2] or "concentration")
    both = read_label(re.split(r"[/\\]", cell, maxsplit=1)[-1])
    return both if both.is_physical else Label()


def _concentration(header: str) -> Label:
    """`Urea (M)`, `[ligand] / µM` or `[GdmCl]`; but `NaCl 50 mM` and `Urea` name samples."""
    text = unicodedata.normalize("NFKC", header[:200]).strip()
    match = _WITH_UNIT.fullmatch(text)
    if match and (unit := x_unit(match[2])) in MOLAR:
        marked = match[0].endswith((")", "]")) or match[1].endswith(("]", "/", ",", " in"))
        if marked or re.search(rf"(?i)conc|{_DENATURANT}", match[1]):
            return Label("concentration", unit)
    if re.fullmatch(rf"(?i)\[({_DENATURANT})\]|({_DENATURANT})[ _]conc\w*\.?", text):
        return Label("concentration", "M")
    return Label()


def _spelled_label(header: str) -> Label:
    text = " ".join(_folded(header).lstrip("#").replace("_", " ").split())
    if in_r := _RESPELLED_BY_R.fullmatch(text):
        text = f"{in_r[1].replace('.', ' ')} ({in_r[2].replace('.', '-')})"
    if quantity := _quantity(text):
        return Label(quantity)
    # A bare C, K or F is more often a sample's name than a unit.
    if len(text) > 1 and (unit := x_unit(text)) in _QUANTITY_OF:
        return Label(_QUANTITY_OF[unit], unit)
    match = _LABEL.fullmatch(text)
    if not match:
        return Label()
    name, spelling = (match[1], match[2]) if match[2] else (match[3], match[4])
    quantity, unit = _quantity(name), x_unit(spelling)
    if quantity is None and name in ("", "x", "x-axis", "x axis", "t") and unit:
        quantity = "temperature" if unit in TEMPERATURE_UNITS else _QUANTITY_OF.get(unit, "time")
    if quantity is None or (unit is None and not match[2]):
        return Label()
    return Label(quantity, unit or spelling)


def temperature_unit(label: Label, temperatures: Floats) -> str | None:
    """No protein is measured between 250 and 450 °C, so such bare numbers are kelvin."""
    known = temperatures[np.isfinite(temperatures)]
    if label == Label("temperature") and len(known) and 250 <= known.min() <= known.max() <= 450:
        return "K"
    return label.unit


def to_celsius(temperatures: Floats, unit: str | None) -> Floats:
    """Rounded, so that 293.15 K is the same number as 20 °C."""
    if unit == "K":
        return np.round(temperatures - 273.15, 10)
    if unit == "F":
        return np.round((temperatures - 32) / 1.8, 10)
    return temperatures
