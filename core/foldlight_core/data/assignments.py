"""What a band of a protein or tissue is likely to be. Wavenumbers are in cm⁻¹."""

from typing import Literal, NamedTuple

BandTable = Literal["raman", "uv_raman", "ftir"]

TOLERANCE = 7.0
"""How far outside a published range a peak may lie: calibration and solvent move bands so much."""

_TOXINS = "Molecules 29:197, doi:10.3390/molecules29010197, Table 1 and section 2.1.2"
_CONFORMATION = "RSC Advances, pmc.ncbi.nlm.nih.gov/articles/PMC9083091, Table 1"
_MEAT = "Shifted excitation Raman of biological samples, hindawi.com/archive/2012/256326, Table 1"
_FIBRINOGEN = "Martinez-Serra et al., arXiv:2505.06466, section 2.1.2"
_MICE = "Scientific Reports, doi:10.1038/s41598-024-56491-7, Table 1"
_DISCRIMINATION = "pmc.ncbi.nlm.nih.gov/articles/PMC2600682, Table 4"
_CHAPTER = "Multivariate Analysis for FTIR Spectra of Complex Biological Systems and Processes"
_CUSTOMARY = "The range in common use for proteins in water"


class Band(NamedTuple):
    low: float
    high: float
    assignment: str
    source: str


BANDS: dict[BandTable, list[Band]] = {
    "raman": [
        Band(505, 515, "Disulfide S–S stretch, all gauche", _CONFORMATION),
        Band(520, 530, "Disulfide S–S stretch, one bond trans", _CONFORMATION),
        Band(540, 545, "Disulfide S–S stretch, two bonds trans", _CONFORMATION),
        Band(573, 578, "Tryptophan, or cytosine and guanine", _TOXINS),
        Band(643, 643, "Tyrosine", _CONFORMATION),
        Band(750, 760, "Tryptophan", _MEAT),
        Band(827, 834, "Tyrosine doublet, lower band", _MEAT),
        Band(850, 860, "Tyrosine doublet, upper band", _MEAT),
        Band(877, 881, "Tryptophan ring", _MEAT),
        Band(934, 944, "C–C stretch", _MEAT),
        Band(1002, 1005, "Phenylalanine ring breathing", _TOXINS),
        Band(1010, 1010, "Tryptophan", _CONFORMATION),
        Band(1033, 1033, "Phenylalanine C–H bend, in plane", _TOXINS),
        Band(1127, 1130, "C–N stretch", _MEAT),
        Band(1172, 1175, "Tyrosine", _MEAT),
        Band(1205, 1209, "Tyrosine and phenylalanine", _MEAT),
        Band(1230, 1240, "Amide III, β-sheet", _CONFORMATION),
        Band(1240, 1250, "Amide III, disordered", _CONFORMATION),
        Band(1270, 1300, "Amide III, α-helix", _CONFORMATION),
        Band(1230, 1300, "Amide III", _TOXINS),
        Band(1340, 1340, "Tryptophan doublet, lower band", _CONFORMATION),
        Band(1360, 1360, "Tryptophan doublet, upper band", _CONFORMATION),
        Band(1446, 1450, "CH₂ bend, of protein or lipid", _TOXINS),
        Band(1553, 1554, "Tryptophan ring", _MEAT),
        Band(1480, 1575, "Amide II", _TOXINS),
        Band(1605, 1618, "Aromatic rings: phenylalanine, tyrosine, tryptophan", _MEAT),
        Band(1630, 1635, "Amide I, β-sheet", _CONFORMATION),
        Band(1650, 1655, "Amide I, α-helix", _CONFORMATION),
        Band(1660, 1670, "Amide I, β-sheet", _CONFORMATION),
        Band(1670, 1680, "Amide I, turns or disordered", _CONFORMATION),
        Band(1640, 1680, "Amide I", _TOXINS),
    ],
    "uv_raman": [
        Band(1012, 1012, "Tryptophan W16, breathing of both rings", _FIBRINOGEN),
        Band(1176, 1176, "Tyrosine Y9a, C–H bend in plane", _FIBRINOGEN),
        Band(1340, 1360, "Tryptophan W7, Fermi doublet", _FIBRINOGEN),
        Band(1554, 1554, "Tryptophan W3, pyrrole C2–C3 stretch", _FIBRINOGEN),
        Band(1616, 1616, "Tyrosine Y8a, ring stretch", _FIBRINOGEN),
        Band(1640, 1680, "Amide I", _TOXINS),
        Band(1730, 1800, "C=O stretch, tentative", _FIBRINOGEN),
        Band(2800, 3800, "Water O–H stretch", _FIBRINOGEN),
    ],
    "ftir": [
        Band(817, 817, "DNA and polyadenylic acid, overlapping", _CHAPTER),
        Band(820, 840, "Sugar puckering of DNA, sensitive to methylation", _CHAPTER),
        Band(850, 855, "Adenine or uracil", _CHAPTER),
        Band(859, 860, "Polyadenylic acid", _CHAPTER),
        Band(870, 870, "Adenine", _CHAPTER),
        Band(880, 884, "Polyadenylic acid", _CHAPTER),
        Band(895, 898, "Deoxyribose of DNA", _CHAPTER),
        Band(921, 926, "Ribose of RNA", _CHAPTER),
        Band(950, 980, "C–C stretch of the DNA backbone", _CHAPTER),
        Band(1024, 1024, "C–O stretch of carbohydrate", _MICE),
        Band(1083, 1083, "Phosphate, symmetric stretch", _MICE),
        Band(1172, 1172, "C–OH of serine, threonine and tyrosine", _MICE),
        Band(1236, 1236, "Phosphate, asymmetric stretch", _MICE),
        Band(1000, 1250, "Phosphodiesters or carbohydrate C–O", _CHAPTER),
        Band(1244, 1290, "Amide III", _DISCRIMINATION),
        Band(1305, 1305, "Free adenine", _CHAPTER),
        Band(1336, 1336, "CH₂ of side chains", _MICE),
        Band(1402, 1402, "Carboxylate stretch", _MICE),
        Band(1458, 1458, "CH₂ and CH₃ bend", _MICE),
        Band(1516, 1518, "Tyrosine ring", _MICE),
        Band(1541, 1558, "Amide II", _DISCRIMINATION),
        Band(1610, 1622, "Amide I, intermolecular β-sheet, or side chains", _CUSTOMARY),
        Band(1623, 1641, "Amide I, β-sheet", _CUSTOMARY),
        Band(1642, 1648, "Amide I, disordered", _CUSTOMARY),
        Band(1650, 1652, "Amide I, α-helix", _CHAPTER),
        Band(1653, 1657, "Amide I, α-helix", _CUSTOMARY),
        Band(1662, 1680, "Amide I, turns", _CUSTOMARY),
        Band(1683, 1683, "Amide I, turns or antiparallel β-sheet", _DISCRIMINATION),
        Band(1684, 1695, "Amide I, turns or antiparallel β-sheet", _CUSTOMARY),
        Band(1626, 1691, "Amide I", _MICE),
        Band(1739, 1740, "Ester C=O stretch, of lipid", _CHAPTER),
        Band(2850, 2850, "CH₂ symmetric stretch", _DISCRIMINATION),
        Band(2922, 2922, "CH₂ asymmetric stretch", _MICE),
        Band(2937, 2938, "Cholesterol or phospholipid", _CHAPTER),
        Band(2955, 2955, "CH₃ asymmetric stretch", _DISCRIMINATION),
        Band(3000, 3020, "=C–H stretch of unsaturated lipid", _CHAPTER),
    ],
}


def usual_table(technique: str | None, unit: str | None) -> BandTable | None:
    """The table for spectra of this technique, if their axis may be in cm⁻¹."""
    tables: dict[str | None, BandTable] = {"raman": "raman", "ftir": "ftir"}
    return tables.get(technique) if unit in ("cm-1", None) else None


def likely_bands(table: BandTable, position: float) -> list[Band]:
    """The bands that a peak may be, each once, and the likeliest first."""

    def outside(band: Band) -> float:
        return max(band.low - position, position - band.high, 0)

    # A narrow range says more than a broad one, so it wins even from a little way off.
    near = [band for band in BANDS[table] if outside(band) <= TOLERANCE]
    near.sort(key=lambda band: outside(band) + (band.high - band.low) / 10)
    first: dict[str, Band] = {}
    for band in near:
        first.setdefault(band.assignment, band)
    return list(first.values())
