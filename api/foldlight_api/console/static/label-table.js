// A dataset's rows, whose labels can be typed over.
import { ROW, findColumn } from "./conditions.js";
import { longTable } from "./grid.js";
import { action, bar, card, counted, hint, onEnter } from "./parts.js";
import { element } from "./text.js";

// What is typed for a column. It is sent as a number only if that keeps its spelling, so that lot 1.10
// stays apart from lot 1.1. The service reads other text as it would read a file's cell.
export function cellValue(text, column) {
  const trimmed = text.trim();
  if (trimmed === "") return null;
  if (column?.numeric && /^[+-]?\d+,\d+$/.test(trimmed)) throw new Error(`Write "${trimmed}" in "${column.name}" with a decimal point, or with no comma.`);
  if (column?.values.length && column.values.every((value) => typeof value === "boolean") && /^(true|false)$/i.test(trimmed)) return /^t/i.test(trimmed);
  const isNumber = (column?.numeric ?? true) && Number.isFinite(Number(trimmed)) && String(Number(trimmed)) === trimmed;
  return isNumber ? Number(trimmed) : trimmed;
}

export function labelTable({ columns, picks }) {
  const edits = new Map();
  const added = [];
  const grid = longTable("No row matches.");
  const search = element("input", { type: "search", ariaLabel: "Find rows", placeholder: "Find rows", oninput: draw });
  const newName = element("input", { ariaLabel: "New column", placeholder: "New column" });
  const remark = hint();
  let listed = { rows: [], meta: {} };

  function cell(row, name, value) {
    const [key, original] = [JSON.stringify([row, name]), String(value ?? "")];
    const node = element("input", { ariaLabel: `${name} of row ${row}`, value: edits.get(key)?.text ?? original, sortKey: value, size: Math.min(original.length + 2, 30) });
    node.oninput = () => {
      if (node.value === original) edits.delete(key);
      else edits.set(key, { row, name, text: node.value });
      node.className = edits.has(key) ? "edited" : "";
    };
    node.className = edits.has(key) ? "edited" : "";
    return node;
  }

  const boxes = new Map();
  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const named = [...Object.entries(listed.meta), ...added.map((name) => [name, []])];
    const places = [...listed.rows.keys()].filter((at) => !wanted || named.some(([, values]) => String(values[at] ?? "").toLowerCase().includes(wanted)));
    const rowOf = (at) => {
      const row = listed.rows[at];
      boxes.set(row, element("input", { type: "checkbox", ariaLabel: `Leave out row ${row}`, checked: picks.rows.has(row), onchange: () => picks.toggle(row) }));
      // The space keeps a column apart from our two, and in its place even if its name is a number.
      return { "Leave out": boxes.get(row), "#": row, ...Object.fromEntries(named.map(([name, values]) => [`${name} `, cell(row, name, values[at])])) };
    };
    grid.show(places.map(rowOf));
  }
  picks.onRedraw(() => boxes.forEach((box, row) => (box.checked = picks.rows.has(row))));

  const add = action("Add the column", () => {
    const name = newName.value.trim();
    if (!name || findColumn([...columns, ...added.map((each) => ({ name: each }))], name)) throw new Error("Give a name that no column has.");
    added.push(name);
    newName.value = "";
    draw();
  }, "small");

  function show(answer) {
    listed = answer;
    const isCut = answer.rows.length < answer.n_spectra;
    remark.textContent = isCut ? `A random ${counted(answer.rows.length, "row")}. Use "Leave out" or "Set a label" to reach the others.` : "Type over a label to change it.";
    draw();
  }

  // As the `set` of a derivation: one entry for each value that is written.
  function read() {
    const alike = Map.groupBy(edits.values(), ({ name, text }) => JSON.stringify([name, text]));
    return [...alike.values()].map((cells) => {
      const [{ name, text }] = cells;
      return { where: { [ROW]: cells.map((each) => each.row) }, values: { [name]: cellValue(text, findColumn(columns, name)) } };
    });
  }
  const node = card("Labels", remark, bar(search, onEnter(element("span", { className: "pair" }, newName, add), add)), grid.node);
  node.classList.add("labels");
  return { node, show, read };
}
