// The first six are Okabe and Ito's, which readers with colour blindness can tell apart.
const PALETTE = [
  "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
  "#6a3d9a", "#8c564b", "#7f7f7f", "#9aa61b", "#12355b", "#b2182b",
];
// Its yellow end is darkened, so that thin lines show on white.
const VIRIDIS = [
  "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#ecd51b",
];
const BLUE_TO_RED = ["#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b"];
const BLUES = ["#f2f7fc", "#9ecae1", "#2b7bba", "#08306b"];
const MAX_LEGEND = 64;
const MAX_LISTED_AMOUNTS = 8;
const MAX_LISTED_DOSES = 24;
const AMOUNT = /^([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)(?: ?([mµunp]?M|°C|%)| ([^\d\s]{1,5}))?$/;
const MOLAR = new Map(Object.entries({ M: 1, mM: 1e-3, µM: 1e-6, uM: 1e-6, nM: 1e-9, pM: 1e-12 }));
const SHADES = 24;

export const INK = "#1c2430";
export const ALERT = "#e3170a";
export const GREY = "#8a94a3";

const collate = new Intl.Collator("en", { numeric: true }).compare;
// The collator reads 0.19 as 0 and 19, which would come after 0.8. It would also put 1.5M before 1M.
const padded = (name) => String(name).replace(/(\d+)(?:\.(\d+))?/g, (_, whole, part = "") => `${whole}.${part.padEnd(9, "0")}`);
export const naturally = (a, b) => collate(padded(a), padded(b));
export const distinct = (values) => [...new Set(values)];

// Past the palette, hues are a golden angle apart, and dark, middling and light in turn.
export function paletteColor(index) {
  if (index < PALETTE.length) return PALETTE[index];
  const [hue, lightness] = [(index * 137.508) % 360, [0.3, 0.48, 0.66][index % 3]];
  const channels = [0, 8, 4].map((offset) => {
    const turn = (offset + hue / 30) % 12;
    return lightness - 0.7 * Math.min(lightness, 1 - lightness) * Math.max(-1, Math.min(turn - 3, 9 - turn, 1));
  });
  return `#${channels.map((each) => Math.round(255 * each).toString(16).padStart(2, "0")).join("")}`;
}

export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low <= high ? [low, high] : [0, 1];
}

function blend(stops, fraction) {
  const place = fraction * (stops.length - 1);
  const index = Math.min(Math.floor(place), stops.length - 2);
  const channel = (stop, at) => parseInt(stop.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => {
    const [from, to] = [channel(stops[index], at), channel(stops[index + 1], at)];
    return Math.round(from + (place - index) * (to - from)).toString(16).padStart(2, "0");
  });
  return `#${mixed.join("")}`;
}

// Colours for numbers. A map is pale at zero if it holds counts, or values of both signs.
export function numberScale(values, isMap) {
  let [low, high] = extent(values);
  const diverges = isMap && Math.min(-low, high) > 0.1 * Math.max(-low, high);
  if (diverges) [low, high] = [-Math.max(-low, high), Math.max(-low, high)];
  if (low === high) [low, high] = [low - 0.5, high + 0.5];
  const counts = isMap && low === 0 && values.every(Number.isInteger);
  const stops = diverges ? BLUE_TO_RED : counts ? BLUES : VIRIDIS;
  // Two dozen shades let lines of one shade share a trace, which keeps drawing quick.
  const shade = (value) => Math.round(((value - low) / (high - low)) * SHADES) / SHADES;
  return {
    colorOf: (value) => (value == null ? GREY : blend(stops, shade(value))),
    axis: {
      cmin: low,
      cmax: high,
      colorscale: stops.map((color, index) => [index / (stops.length - 1), color]),
    },
  };
}

// Each label's number, if they are amounts of one kind, such as 20, 25, 30. 1, 2, 3… only count.
function amountsOf(labels) {
  const found = labels.map((label) => AMOUNT.exec(label));
  if (labels.length < 3 || found.includes(null)) return null;
  const units = found.map((each) => each[2] ?? each[3]);
  const mixed = distinct(units).length > 1;
  if (mixed && !units.every((unit) => MOLAR.has(unit))) return null;
  const amounts = found.map((each, index) => Number(each[1]) * (mixed ? MOLAR.get(units[index]) : 1));
  const [low, high] = extent(amounts);
  const counts = !units[0] && amounts.every(Number.isInteger) && [0, 1].includes(low) && high - low < amounts.length;
  return counts && labels.length <= MAX_LEGEND ? null : new Map(labels.map((label, index) => [label, amounts[index]]));
}

// Colours for categories. They go by sorted name, so that a class keeps its colour in every figure.
export function categoryScale(values) {
  const categories = distinct(values).sort(naturally);
  const amounts = amountsOf(categories.filter((value) => value != null));
  if (!amounts) {
    const colors = new Map(categories.map((value, index) => [value, paletteColor(index)]));
    return { categories, listed: categories.length <= MAX_LEGEND, colorOf: (value) => (value == null ? GREY : colors.get(value)) };
  }
  categories.sort((a, b) => (amounts.get(a) ?? Infinity) - (amounts.get(b) ?? Infinity));
  const [least, most] = extent([...amounts.values()].filter((amount) => amount > 0));
  if (amounts.size <= (most > 100 * least ? MAX_LISTED_DOSES : MAX_LISTED_AMOUNTS)) {
    // By rank, since a colour bar would give most doses of a dilution series one colour.
    const colorOf = (value) => (value == null ? GREY : blend(VIRIDIS, categories.indexOf(value) / (amounts.size - 1)));
    return { categories, listed: true, colorOf };
  }
  const scale = numberScale([...amounts.values()], false);
  return { categories, listed: false, axis: scale.axis, colorOf: (value) => scale.colorOf(amounts.get(value)) };
}
