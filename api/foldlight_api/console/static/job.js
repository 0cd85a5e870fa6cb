// A job's page: its progress while it runs, and then its report or why it has none.
import { go, link } from "./address.js";
import { Refusal, call, can, request, route } from "./api.js";
import { ROW } from "./conditions.js";
import { heading } from "./heading.js";
import { selectInput } from "./inputs.js";
import { isLive, jobTitle, statusBadge } from "./jobs.js";
import { action, bar, card, fill, hint, pause, problem } from "./parts.js";
import { showReport } from "./report.js";
import { download, downloadCsv, saveAs } from "./saving.js";
import { element } from "./text.js";

function duration(from, to) {
  const seconds = Math.max(0, Math.round((to - new Date(from)) / 1000));
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

const settingsCard = (spec) => card("Settings", element("pre", {}, JSON.stringify(spec, null, 2)));

function jobHeading(job) {
  const again = can("write") && action("Edit and run again", () => go(["datasets", job.dataset], { job: job.id }));
  const controls = [link(["datasets", job.dataset], "Back to the dataset"), again];
  return heading("jobs", job, jobTitle(job), { marks: !isLive(job) && statusBadge(job), controls, deletable: !isLive(job) });
}

async function follow(view, job, spec) {
  const progress = element("progress", { ariaLabel: "Progress" });
  const state = element("span", { className: "spaced", role: "status" });
  const cancel = can("write") && action("Cancel", () => request(route("jobs", job.id, "cancel"), { method: "POST" }));
  fill(view, jobHeading(job), element("section", { className: "card" }, bar(state, progress, cancel)), settingsCard(spec));
  let now;
  while (isLive(job) && view.isConnected) {
    fill(state, statusBadge(job), now && `for ${duration(job.started_at ?? job.created_at, now)}`, job.message);
    if (job.progress) progress.value = job.progress;
    try {
      const answer = await request(route("jobs", job.id), { headers: { Prefer: "wait=1" } });
      // By the service's clock, which gave the job its times.
      now = new Date(answer.headers.get("Date") ?? Date.now());
      job = await answer.json();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      fill(state, `${error.message} Trying again.`); // The job outlives a restart.
      await pause(2);
    }
  }
  return job;
}

function downloads(job, result, report) {
  const [path, name] = [route("jobs", job.id), jobTitle(job)];
  const tables = Object.entries(result.links).filter(([, table]) => !table.internal);
  const select = selectInput(tables.map(([value, table]) => ({ value, label: table.title })), undefined, { ariaLabel: "Table" });
  const suspects = result.summary.exclude?.[ROW] ?? result.summary.exclude?.row;
  const again = () => go(["datasets", job.dataset], { job: job.id, without: suspects.join() });
  const csv = action("Download CSV", () => downloadCsv(`${path}/${route("tables", select.read())}?format=csv`, `${name} (${select.read()}).csv`));
  return bar(
    action("Save the report", () => saveAs(`${name}.html`, report)),
    action("Download Excel", () => download(`${path}/workbook`, `${name}.xlsx`)),
    action("Print", () => print()),
    select.read() && element("span", { className: "pair" }, select.node, csv),
    suspects?.length > 0 && can("write") && action("Edit without the suspect rows", again),
    result.model && link(["models", result.model], "Open the model"),
    result.dataset && link(["datasets", result.dataset], "Open the new dataset"),
  );
}

// The report is part of the page, so that it scrolls and prints as it does alone. None of its
// scripts run: the console has the same modules.
async function showResult(view, job) {
  const loading = bar("Drawing the report…", element("progress"));
  view.append(loading);
  const path = route("jobs", job.id);
  const [result, report] = await Promise.all([call(`${path}/result`), request(`${path}/report`).then((answer) => answer.text())]).finally(() => loading.remove());
  const page = new DOMParser().parseFromString(report, "text/html");
  const root = element("article", { className: "report", ariaLabel: "Report" }, [...page.querySelectorAll("main > *, body > script[type='application/json']")]);
  view.append(downloads(job, result, report), root);
  await showReport(root);
}

export async function jobView(view, id) {
  const [first, spec] = await Promise.all([call(route("jobs", id)), call(route("jobs", id, "spec"))]);
  const job = isLive(first) ? await follow(view, first, spec) : first;
  if (!view.isConnected) return;
  fill(view, jobHeading(job));
  if (job.status === "successful") await showResult(view, job);
  else view.append(job.status === "failed" ? problem(job.error.detail) : hint("This job was cancelled."), settingsCard(spec));
}
