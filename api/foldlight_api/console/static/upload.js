// Drop zones for spectra and a sample sheet. Files are sent as soon as they are dropped.
import { catalogue } from "./api.js";
import { formOf } from "./form.js";
import { action, bar, fill, folded, hint, notify, onEnter, problem, small } from "./parts.js";
import { element } from "./text.js";
import { Changed, attach, chooser, zone } from "./zone.js";

let sending = 0;
addEventListener("beforeunload", (event) => sending && event.preventDefault());

export const readOptions = async (value, offers) => formOf((await catalogue()).readers[0].schema, value, {}, { offers });

// `send` takes the multipart body, and words for what is in it.
export async function uploadForm(send) {
  const options = await readOptions();
  const [status, sheetStatus] = [element("div"), element("div")];
  const spectraZone = zone("Spectra", "Drop files, a folder or a zip here, or click to choose.", true, takeSpectra);
  const sheetZone = zone("Sample sheet", "Optional, and best dropped first: labels by file name, sample or well.", false, takeSheet);
  const folder = chooser({ webkitdirectory: true, hidden: true, ariaLabel: "Folder" }, takeSpectra);
  const name = options.node.querySelector("[aria-label=Name]");
  let spectra, sheet, wasRefused;

  // A sheet and a name belong to one set of files.
  function takeSpectra(source) {
    if (spectra && wasRefused && (sheet || name.value)) return ask(source);
    const offer = spectra && sheet && offerOf(`${sheet.label} went with ${spectra.label}, so it is not used here.`, "Use it for these too", source, sheet);
    if (spectra) clear();
    use(source, sheet, offer);
  }

  // Many instruments give every export the same name, so a name cannot tell a mended file from the next one.
  function ask(source) {
    const kept = sheet ? `the sheet ${sheet.label}` : `the name ${name.value}`;
    const question = hint(`Is ${source.label} the refused measurement, mended, or another one?`);
    const mended = action(`Mended: use ${kept}`, () => use(source, sheet));
    const another = action("Another: read it without", () => (clear(), use(source)));
    fill(status, element("div", { role: "alert" }, question), bar(mended, another));
  }

  // Once files have been sent, a new sheet may as well be the next files', so it waits.
  function takeSheet(source) {
    if (!spectra) return use(spectra, source);
    const offer = offerOf(`${source.label} is kept for the next files.`, `Use it for ${spectra.label}`, spectra, source);
    clear();
    use(undefined, source, offer);
  }

  function offerOf(words, label, files, itsSheet) {
    const itsName = files === spectra && name.value;
    return bar(hint(words), small(label, () => ((name.value ||= itsName || ""), use(files, itsSheet))));
  }

  function clear() {
    sheet = undefined;
    name.value = "";
  }

  function use(files, itsSheet, offer) {
    [spectra, sheet] = [files, itsSheet];
    submit(offer);
  }

  async function submit(offer) {
    spectraZone.describe(spectra);
    sheetZone.describe(sheet);
    fill(sheetStatus, offer, sheet && bar(small("Remove the sheet", () => use(spectra, undefined))));
    if (!spectra) return fill(status, sheet && hint("Now drop the spectra."));
    const label = sheet ? `${spectra.label}, with the sheet ${sheet.label}` : spectra.label;
    fill(status, bar("Reading…", element("progress")));
    node.inert = true;
    sending++;
    let failure;
    try {
      const body = new FormData();
      await attach(body, "files", spectra);
      await attach(body, "sheet", sheet);
      body.append("options", JSON.stringify(options.read() ?? {}));
      await send(body, label);
    } catch (error) {
      failure = error;
    }
    sending--;
    node.inert = false;
    wasRefused = failure !== undefined;
    fill(status, failure && [problem(failure.message), bar(readAgain())]);
    if (failure && !node.isConnected) notify(problem(`${label} was not read. ${failure.message}`));
    return failure;
  }

  const readAgain = () =>
    action("Read again", async () => {
      if (!((await submit()) instanceof Changed)) return;
      await spectra.read().then(sheetZone.choose, spectraZone.choose);
    });
  const apply = action("Read with these options", () => submit());
  const reading = folded("How to read the files", element("div", { className: "options" }, options.node, bar(apply)));
  const extras = element("div", { className: "upload-extras" }, onEnter(reading, apply), small("Choose a folder", () => folder.click()), folder);
  const node = element("div", {}, element("div", { className: "zones" }, spectraZone.node, sheetZone.node), sheetStatus, status, extras);
  return node;
}
