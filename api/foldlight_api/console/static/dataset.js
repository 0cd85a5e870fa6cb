// A dataset's page.
import { go } from "./address.js";
import { analyseCard } from "./analyse.js";
import { call, can, route } from "./api.js";
import { span } from "./datasets.js";
import { heading } from "./heading.js";
import { selectInput } from "./inputs.js";
import { jobListing } from "./jobs.js";
import { lineageCard, supersededNotice } from "./lineage.js";
import { channelsOf, overlay } from "./overlay.js";
import { action, bar, card, columns, counted, facts, fill, folded, notes, spaced, when } from "./parts.js";
import { Picks } from "./picks.js";
import { download, downloadCsv } from "./saving.js";
import { element } from "./text.js";

const FILES_IN_VIEW = 6;

// What the parts of a dataset's pages share.
export async function subjectOf(id) {
  const [dataset, described] = await Promise.all([call(route("datasets", id)), call(route("datasets", id, "columns"))]);
  return { dataset, columns: described.columns, picks: new Picks() };
}

function originals({ id, files }) {
  const buttons = files.map(({ name, sha256 }) => action(name, () => download(route("datasets", id, "files", sha256), name.split("/").pop()), "link"));
  return files.length > FILES_IN_VIEW ? folded(counted(files.length, "file"), spaced(buttons)) : spaced(buttons);
}

function downloads(dataset) {
  const [path, name] = [route("datasets", dataset.id, "spectra"), dataset.name ?? dataset.id];
  const hasChannels = dataset.channels.length > 0;
  const channel = selectInput(channelsOf(dataset), undefined, { ariaLabel: "Channel to download" });
  function saveCsv() {
    const query = new URLSearchParams({ format: "csv", ...(channel.read() && { channel: channel.read() }) });
    return downloadCsv(`${path}?${query}`, hasChannels ? `${name} (${channel.node.selectedOptions[0].text}).csv` : `${name}.csv`);
  }
  const whole = (format) => action(format.toUpperCase(), () => download(`${path}?format=${format}`, `${name}.${format}`), "small");
  return bar(action(hasChannels ? "Download CSV of" : "Download CSV", saveCsv, "small"), hasChannels && [channel.node, "All channels:"], whole("json"), whole("npz"));
}

function aboutCard(dataset) {
  const about = facts({
    spectra: dataset.n_spectra,
    axis: `${span(dataset)}, in ${counted(dataset.n_points, "point")}`,
    technique: dataset.technique,
    channels: dataset.channels.length ? channelsOf(dataset).map((each) => each.label) : dataset.channel,
    columns: dataset.columns,
    "original files": originals(dataset),
    made: when(dataset.created_at),
    id: dataset.id,
  });
  const settings = Object.keys(dataset.acquisition).length > 0 && folded("The instrument's settings", facts(dataset.acquisition));
  return card("About", about, settings, downloads(dataset));
}

export async function datasetView(view, id) {
  const subject = await subjectOf(id);
  const { dataset, picks } = subject;
  const spectra = overlay(subject);
  const [jobs, analyse, lineage, superseded] = await Promise.all([
    jobListing({ dataset: id }),
    can("write") && analyseCard(subject, spectra.preview),
    lineageCard(dataset),
    supersededNotice(dataset),
  ]);
  const correct = can("write") && action("Correct or combine", () => go(["datasets", id, "correct"], { without: [...picks.rows].join() }));
  const records = [card("Jobs", jobs), lineage];
  const body = analyse ? columns(spectra.node, analyse) : columns(spectra.node, aboutCard(dataset));
  if (analyse) body.append(element("div", {}, records, aboutCard(dataset)));
  fill(view, heading("datasets", dataset, dataset.name ?? id, { controls: correct }), superseded, notes(dataset.notes), body, !analyse && records);
  await spectra.show();
}
