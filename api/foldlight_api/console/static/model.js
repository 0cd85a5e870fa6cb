// A model's page: predicting with it, and its card.
import { link } from "./address.js";
import { aliasCard } from "./aliases.js";
import { call, route } from "./api.js";
import { datasetLink, range } from "./datasets.js";
import { inWords, kindOf, modelTitle } from "./guide.js";
import { heading } from "./heading.js";
import { action, card, columns, facts, fill, folded, hint, notify, when } from "./parts.js";
import { predictionsOf } from "./predictions.js";
import { download } from "./saving.js";
import { element } from "./text.js";
import { uploadForm } from "./upload.js";

async function predictCard(model) {
  const answers = element("div", { className: "predictions" });
  const form = await uploadForm(async (body, source) => {
    fill(answers);
    fill(answers, predictionsOf(await call(route("models", model.id, "predict"), { body }), model, source));
    if (!answers.isConnected) notify(hint(`You left before the predictions for ${source} came. They are not stored, so drop the files again.`));
  });
  return card("Predict", form, answers);
}

function inputsCard({ inputs: { axes, ...others } = {} }) {
  const spans = Array.isArray(axes) ? axes.map(({ low, high, unit }) => range(low, high, unit)).join(" × ") : axes;
  return card("Inputs", facts({ axis: spans, ...others }));
}

function validationCard({ verdict, validation }) {
  const { scheme, recipe, ...figures } = validation ?? {};
  const method = (scheme || recipe) && folded("Recipe and scheme", element("pre", {}, JSON.stringify({ recipe, scheme }, null, 2)));
  return Object.keys(figures).length > 0 && card("Validation", typeof verdict === "string" && element("p", {}, verdict), facts(inWords(figures)), method);
}

async function originCard(model) {
  const { job, dataset, imported } = model.origin;
  const trained = dataset && datasetLink(await call(route("datasets", dataset)));
  return card("Origin", facts({ kind: kindOf(model), "trained on": trained, job: job && link(["jobs", job], "Open its report"), imported, made: when(model.created_at), id: model.id }));
}

export async function modelView(view, ref) {
  const model = await call(route("models", ref));
  const title = modelTitle(model);
  const exporting = (label, format, suffix) => action(label, () => download(`${route("models", model.id, "artifact")}?format=${format}`, `${title}.${suffix}`));
  const controls = [exporting("Export", "file", "safetensors"), exporting("Export as JSON", "json", "json")];
  const [predict, aliases, origin] = await Promise.all([predictCard(model), aliasCard(model), originCard(model)]);
  fill(view, heading("models", model, title, { controls }), predict, columns([validationCard(model), inputsCard(model)], [aliases, origin]));
}
