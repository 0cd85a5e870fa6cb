// Files that the user saves.
import { request } from "./api.js";
import { element } from "./text.js";

// Without the byte order mark, Excel garbles ° and µ.
const BYTE_ORDER_MARK = "\ufeff";
const FORMULA = /^'*(\s*[=+\-@]|[\t\r\n])/;

export function saveAs(name, content) {
  // Never as HTML: opened from this address, a page would share the console's origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const download = async (path, name) => saveAs(name, await (await request(path)).blob());

export const downloadCsv = async (path, name) => saveAs(name, new Blob([BYTE_ORDER_MARK, await (await request(path)).blob()]));

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function csv(rows) {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const lines = [names, ...rows.map((row) => names.map((name) => row[name]))];
  return BYTE_ORDER_MARK + lines.map((cells) => `${cells.map(csvCell).join(",")}\n`).join("");
}
