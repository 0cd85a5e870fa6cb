// A dataset's spectra, drawn over each other. A click on a curve or a well leaves it out.
import { call, can, route } from "./api.js";
import { distinct } from "./colors.js";
import { drawFigure } from "./figure.js";
import { entriesOf, same, selectInput } from "./inputs.js";
import { bar, counted, fill, hint, notes, problem, purge } from "./parts.js";
import { parted } from "./picks.js";
import { plateMap } from "./plate-map.js";
import { element } from "./text.js";

const MOST_CONDITIONS = 48;
const QUICK_VALUES = 2e6; // Steps on more readings than this are previewed only on request.

export const channelsOf = ({ channel, channels }) => [{ label: channel ?? "main" }, ...entriesOf(channels)];

// A column whose values repeat tells conditions apart; failing that, a measured number does.
function likelyColour(columns, count) {
  const repeats = columns.filter((each) => each.n_values <= Math.min(MOST_CONDITIONS, (count - each.n_blanks) / 2));
  const isId = (each) => /^(id|sample|row|index|order|capillary)$/i.test(each.name);
  return (repeats[0] ?? columns.find((each) => each.numeric && !isId(each)) ?? (count <= MOST_CONDITIONS ? columns[0] : undefined))?.name;
}

function sampleNames({ rows, meta }) {
  const samples = Object.entries(meta).find(([name]) => name.trim().toLowerCase() === "sample")?.[1];
  return rows.map((row, at) => String(samples?.[at] ?? `row ${row}`));
}

function coloured({ figure, rows, meta, n_spectra }, column, names) {
  const [layer] = figure.layers;
  if (layer.mark === "cells") return { ...figure, remark: n_spectra > 1 ? `Shows the first of ${counted(n_spectra, "map")}. ${figure.remark}` : figure.remark };
  const { series } = layer.data;
  const count = distinct(series).length;
  const data = { ...layer.data, series: series.map((at) => `row ${rows[at]}`), text: series.map((at) => names[at]), color: meta[column] && series.map((at) => meta[column][at]) };
  const remark = count < n_spectra ? `Shows a random ${count} of ${counted(n_spectra, "spectrum", "spectra")}. ${figure.remark}` : figure.remark;
  return { ...figure, remark, color_label: column, layers: [{ ...layer, color: data.color && column, data }] };
}

// Lets the curves be clicked, and gives the function that marks those that are left out.
function pickable({ plot, show }, figure, { rows, figure: plain }, picks) {
  const { series } = plain.layers[0].data;
  // By the name that the pointer shows, since curves of whole counts often share a point.
  plot.on("plotly_click", ({ points: [point] }) => picks.toggle(Number(/^row (\d+)/.exec(point.hovertext)[1])));
  let marked = [];
  return () => {
    const points = [...series.keys()].filter((at) => picks.rows.has(rows[series[at]]));
    if (same(points, marked)) return;
    marked = points;
    const { color, ...roles } = figure.layers[0].data;
    const data = Object.fromEntries(Object.entries(roles).map(([role, values]) => [role, points.map((at) => values[at])]));
    show({ ...figure, layers: [...figure.layers, ...(points.length ? [{ mark: "dashed", name: "left out", data }] : [])] });
  };
}

// `show` draws it, and `preview` takes a job's rows and steps. `onRows` is given each answer.
export function overlay({ dataset, columns, picks }, onRows = () => {}) {
  const varied = columns.filter((each) => each.n_values + (each.n_blanks > 0) > 1);
  const colour = selectInput([{ label: "(nothing)" }, ...entriesOf(varied.map((each) => each.name))], likelyColour(varied, dataset.n_spectra), { ariaLabel: "Colour by", onchange: draw });
  const channel = selectInput(channelsOf(dataset), undefined, { ariaLabel: "Channel", onchange: show });
  const stepped = element("input", { type: "checkbox", checked: dataset.n_spectra * dataset.n_points <= QUICK_VALUES, onchange: show });
  const stepsSwitch = element("label", { hidden: true }, stepped, " Preview the steps");
  const [status, holder] = [element("div"), element("div", { className: "overlay" })];
  const controls = bar(
    varied.length > 0 && dataset.axes.length === 1 && element("label", {}, "Colour by ", colour.node),
    dataset.channels.length > 0 && element("label", {}, "Channel ", channel.node),
    stepsSwitch,
  );
  let [input, asked, answer, marks] = [{}, undefined, undefined, []];
  picks.onRedraw(() => marks.forEach((mark) => mark()));

  async function draw() {
    if (!answer || !holder.isConnected) return;
    const [own, names, area] = [answer, sampleNames(answer), element("div")];
    marks = [];
    purge(holder);
    fill(holder, area);
    own.rows.forEach((row, at) => picks.names.set(row, names[at]));
    const figure = coloured(own, colour.read(), names);
    if (own.steps) figure.title += ` after ${own.steps.map((each) => each.step).join(", ")}`;
    const drawn = await drawFigure(area, figure);
    if (!area.isConnected) return;
    const plate = !own.steps && plateMap(own, own.meta[colour.read()], picks);
    // A step may merge rows, and then a curve is no longer one row of the dataset.
    if (can("write") && !own.steps && figure.layers[0].mark === "line") {
      marks.push(pickable(drawn, figure, own, picks));
      area.querySelector("figure").append(hint(`Click a curve${plate ? " or a well" : ""} to leave it out, and again to keep it.`));
    }
    if (plate) {
      plate.node.inert = !can("write");
      area.querySelector("figure").append(plate.node);
      marks.push(plate.mark);
    }
    picks.redraw();
  }

  async function show() {
    const steps = stepped.checked ? input.steps : undefined;
    // Clicked rows stay in view, so that they can be clicked again.
    const exclude = steps ? input.exclude : parted(input.exclude)[1];
    const json = { where: input.where, exclude, steps, channel: channel.read() };
    stepsSwitch.hidden = !input.steps;
    if (same(json, asked) || !holder.isConnected) return;
    asked = json;
    holder.ariaBusy = true;
    try {
      const found = await call(route("datasets", dataset.id, "preview"), { json });
      if (asked !== json) return;
      answer = { ...found, steps };
      fill(status, notes(found.notes));
      onRows(answer);
      await draw();
    } catch (error) {
      if (asked === json) fill(status, problem(`No preview: ${error.message}`));
    }
    if (asked === json) holder.ariaBusy = false;
  }
  return { node: element("div", {}, controls, status, holder), show, preview: (next) => ((input = next), show()) };
}
