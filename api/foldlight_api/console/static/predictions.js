// A model's answers for some files: counted, filtered, and saved.
import { longTable } from "./grid.js";
import { PREDICTIONS, inWords } from "./guide.js";
import { selectInput } from "./inputs.js";
import { action, badge, bar, counted, hint, notes } from "./parts.js";
import { csv, saveAs } from "./saving.js";
import { element, shown } from "./text.js";

const DOMAINS = [{ label: "All" }, { value: false, label: "Outside the domain" }, { value: true, label: "Inside the domain" }];

// Further columns, which are marked as `whose` where a name is taken.
function beside(first, further, whose) {
  const free = (name) => (Object.hasOwn(first, name) ? free(`${name} (${whose})`) : name);
  return { ...first, ...Object.fromEntries(Object.entries(further ?? {}).map(([name, value]) => [free(name), value])) };
}

// For the screen an interval is one cell, and for a file two.
function flattened(prediction, model, forFile) {
  const { sample, in_domain, outside = [], verdict, label, probabilities, matches, values = {}, intervals, meta, row, ...rest } = prediction;
  const { level, units } = PREDICTIONS[model.kind] ?? {};
  const quantities = Object.entries(values).flatMap(([target, value]) => {
    const [name, ends] = [units?.[target] ? `${target} (${units[target]})` : target, intervals?.[target]];
    const interval = level ? `${target}, ${level} % interval` : `${target}, interval`;
    if (!intervals) return [[name, value]];
    return [[name, value], ...(forFile ? [[`${interval} low`, ends?.[0]], [`${interval} high`, ends?.[1]]] : [[interval, ends?.map(shown).join(" to ")]])];
  });
  const chances = forFile ? Object.entries(probabilities ?? {}).map(([name, each]) => [`probability of ${name}`, each]) : probabilities ? [["probability", probabilities[label]]] : [];
  const measures = Object.fromEntries(Object.entries(rest).filter(([, value]) => value === null || typeof value !== "object"));
  const ours = {
    sample,
    ...(forFile ? { in_domain } : { domain: badge(in_domain ? "inside" : "outside") }),
    ...(verdict !== undefined && { verdict }),
    ...(label !== undefined && { label: label ?? (matches && "(no match)") }),
    ...Object.fromEntries([...chances, ...quantities]),
    ...(matches && { matches: matches.map((match) => `${match.label} (${match.score.toFixed(3)})`).join("; ") }),
    "why outside": outside.join("; "),
  };
  // A target may be called q or t2, and must not give way to our measure of that name.
  const further = beside(ours, forFile ? measures : inWords(measures), "Foldlight's");
  return beside(further, meta, "in the file");
}

export function predictionsOf(answer, model, source) {
  const { predictions } = answer;
  const outside = predictions.filter((each) => !each.in_domain).length;
  const total = counted(predictions.length, "prediction");
  const verdict = outside
    ? element("p", { className: "warning", role: "status" }, `${outside.toLocaleString("en")} of ${total} ${outside === 1 ? "lies" : "lie"} outside the model's domain, and should not be trusted.`)
    : element("p", { role: "status" }, `${total}, and none outside the model's domain.`);
  const grid = longTable("No prediction matches.");
  const domain = selectInput(DOMAINS, undefined, { ariaLabel: "Show", onchange: draw });
  const search = element("input", { type: "search", ariaLabel: "Find samples", placeholder: "Find samples", oninput: draw });
  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const matches = (each) => [each.sample, each.label, ...Object.values(each.meta ?? {})].join("\n").toLowerCase().includes(wanted);
    grid.show(predictions.filter((each) => each.in_domain === (domain.read() ?? each.in_domain) && matches(each)).map((each) => flattened(each, model, false)));
  }
  draw();
  const saves = [
    action("Download CSV", () => saveAs("predictions.csv", csv(predictions.map((each) => flattened(each, model, true))))),
    action("Download JSON", () => saveAs("predictions.json", JSON.stringify(answer, null, 2))),
  ];
  return [hint(`For ${source}.`), verdict, notes(answer.notes), bar(domain.node, search, saves), grid.node];
}
