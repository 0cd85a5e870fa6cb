// A place to drop or choose files. What it gives is a source: its `label`, and `read`, which gives
// [name, file] pairs. Dropped files are read from the disk anew each time.
import { counted } from "./parts.js";
import { element } from "./text.js";

const CLUTTER = /(^|\/)(\.[^/]*|Thumbs\.db|desktop\.ini|__MACOSX|foldlight-results)(\/|$)/i;

// A browser will not read a chosen file again once it has changed.
export class Changed extends Error {}

const promised = (start) => new Promise(start);

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await promised((done, fail) => entry.file(done, fail))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await promised((done, fail) => reader.readEntries(done, fail))).length; ) {
    found.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
  return found.filter(([name]) => !CLUTTER.test(name.slice(entry.fullPath.length)));
}

const labelOf = (names) => (names.length > 1 ? `${names[0]} and ${counted(names.length - 1, "other")}` : names[0]);

function dropped(entries) {
  const label = labelOf(entries.map((entry) => entry.name));
  async function read() {
    const files = await Promise.all(entries.map(filesUnder)).catch(() => {
      throw new Error(`${label} cannot be read from the disk. Drop it again.`);
    });
    if (!files.flat().length) throw new Error(`${label} holds no files.`);
    return files.flat().sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  }
  return { label, read };
}

function chosen(files) {
  const named = files.filter((file) => !CLUTTER.test(file.webkitRelativePath)).map((file) => [file.webkitRelativePath || file.name, file]);
  const check = ([name, file]) => file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Changed(`${name} has changed on the disk. Choose it again.`)));
  return { label: labelOf(named.map(([name]) => name)), read: async () => (await Promise.all(named.map(check)), named) };
}

export function chooser(properties, onSource) {
  const input = element("input", { type: "file", ...properties });
  input.onchange = () => {
    if (input.files.length) onSource(chosen([...input.files]));
    input.value = ""; // The same file can be chosen again once it is mended.
  };
  return input;
}

export function zone(title, about, multiple, onSource) {
  const input = chooser({ multiple, ariaLabel: title }, onSource);
  const status = element("span", { className: "hint" }, about);
  const node = element("label", { className: "zone" }, element("strong", {}, title), status, input);
  node.ondragover = () => node.classList.add("over");
  node.ondragleave = () => node.classList.remove("over");
  node.ondrop = ({ dataTransfer }) => {
    node.classList.remove("over");
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (entries.length) onSource(dropped(entries));
    else if (dataTransfer.files.length) onSource(chosen([...dataTransfer.files]));
  };
  return { node, choose: () => input.click(), describe: (source) => (status.textContent = source?.label ?? about) };
}

export async function attach(body, name, source) {
  for (const [path, file] of (await source?.read()) ?? []) body.append(name, file, path);
}
