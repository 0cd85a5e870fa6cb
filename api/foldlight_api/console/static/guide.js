// What the schemas do not say: which data an analysis suits, which of its fields come first, and
// which fields name something. An analysis that is not here is offered too, with all its fields.
import { titleOf } from "./api.js";
import { worded } from "./parts.js";

const MIN_MELTS_TO_LEARN = 10;

// In the order in which they are offered. `suits` takes the traits below.
export const ANALYSES = {
  melt_fit: { essential: ["group", "reference"], suits: (data) => data.melts },
  binding: { essential: ["ligand", "protein", "series"], suits: (data) => data.curves && data.has(/ligand|conc|dose|\b[mµμunp]?M\b/i) },
  denaturation: { essential: ["denaturant", "series"], suits: (data) => data.unit === "M" || data.has(/denatur|urea|gdm|gdn|guhcl|guanid/i) },
  melt_forecast: { essential: ["window", "conditions"], suits: (data) => data.melts && data.count >= MIN_MELTS_TO_LEARN },
  secondary_structure: { essential: ["helix", "sheet"], task: "quantities", suits: (data) => data.spectra && (data.technique === "cd" || data.has(/helix/i)) },
  pca: { essential: ["labels"], suits: (data) => data.spectra && data.count > 2 },
  classify: { essential: ["target", "model"], task: "classes", suits: (data) => data.spectra && data.classes },
  regress: { essential: ["targets", "model"], task: "quantities", suits: (data) => data.spectra && data.numbers },
  compare: { essential: ["target", "targets"], suits: (data) => data.spectra && (data.classes || data.numbers) },
  cluster: { essential: ["method", "k", "labels"], suits: (data) => data.spectra && data.count > 2 },
  comparability: { essential: ["reference", "lot"], suits: (data) => data.line && data.count > 2 },
  structural_change: { essential: ["over", "series"], joins: true, suits: (data) => data.spectra && data.numbers },
  bands: { essential: ["regions", "over", "labels"], suits: (data) => data.line },
  band_fit: { essential: ["range", "centers"], suits: (data) => data.line },
  library_search: { essential: ["label"], suits: (data) => data.line && data.count > 1 },
  predict: { essential: ["model"], suits: () => true },
  preprocess: { essential: [], suits: () => true },
};

// By a field's name, or by its analysis or step and its name. The values are keys of `REFERENCES`.
const COLUMN_FIELDS = "along by column conditions denaturant group helix label labels ligand lot over series sheet target targets";
export const FIELDS = new Map([
  ...COLUMN_FIELDS.split(" ").map((name) => [name, "column"]),
  ["melt_fit.reference", "valueOfGroup"],
  ["structural_change.reference", "valueOfSeries"],
  ["test", "valueOfColumn"],
  ["predict.model", "model"],
  ...["subtract.dataset", "msc.reference", "emsc.reference", "emsc.interferents"].map((name) => [name, "dataset"]),
]);

// By a stored model's kind: the level of its intervals, and the units of what it predicts.
export const PREDICTIONS = { calibration: { level: 95 }, melt_forecast: { level: 90, units: { tm: "°C" } } };

// On screen, for the names in predictions and on a model's card.
const SYMBOLS = new Map(Object.entries({ t2: "T²", q: "Q", r2: "R²", rmse: "RMSE", tm: "Tm", sd: "SD" }));
const withSymbols = (name) => name.split("_").map((word) => SYMBOLS.get(word) ?? word).join(" ");
export const inWords = (entries) => Object.fromEntries(Object.entries(entries).map(([name, value]) => [withSymbols(name), value]));

export const referenceOf = (owner, name) => FIELDS.get(`${owner}.${name}`) ?? FIELDS.get(name);
export const kindOf = (model) => (model.kind === "pca" ? titleOf("pca") : worded(model.kind));
export const modelTitle = (model) => model.name ?? (model.target ? `${kindOf(model)}: ${model.target}` : kindOf(model));

export function traits({ axes, technique, n_spectra: count }, columns) {
  const [{ unit, min, max }] = axes;
  const curves = axes.length === 1 && (unit === "C" || (unit == null && technique == null && min >= -20 && max <= 130));
  const spectra = unit !== "C" && unit !== "M";
  return {
    unit, technique, count, curves, spectra,
    line: spectra && axes.length === 1,
    melts: curves || columns.some((each) => /^\s*temperature\s*$/i.test(each.name) && each.n_values > 2),
    classes: columns.some((each) => each.n_values > 1 && each.n_values <= count / 2),
    numbers: columns.some((each) => each.numeric && each.n_values > 2),
    has: (pattern) => columns.some((each) => pattern.test(each.name)),
  };
}

// Whether the model's card leaves a chance that it takes the dataset. The service has the last word.
export function fits({ inputs = {} }, dataset, columns) {
  if (inputs.window) return traits(dataset, columns).melts;
  const agree = (a, b) => a == null || b == null || a === b;
  const overlaps = (axis, own) => agree(axis.unit, own.unit) && own.min < axis.high && own.max > axis.low;
  const { axes = dataset.axes.map(({ min, max }) => ({ low: min, high: max })) } = inputs;
  return agree(inputs.technique, dataset.technique) && axes.length === dataset.axes.length && axes.every((axis, at) => overlaps(axis, dataset.axes[at]));
}
