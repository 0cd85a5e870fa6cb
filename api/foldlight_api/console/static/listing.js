// A list of the project's objects, which can be searched and sorted, and keeps itself up to date.
import { address, keepInAddress } from "./address.js";
import { Refusal, call, can, newest } from "./api.js";
import { sorted, table } from "./grid.js";
import { action, bar, debounced, fill, hint, pause, problem, small } from "./parts.js";
import { element } from "./text.js";

const PAGE = 50;
const SEARCH = ["q", "tag", "created_after"];

// The list shows local times, while the service takes a bare date to be in UTC.
const localMidnight = (date) => new Date(`${date}T00:00`).toISOString();

// Asks briefly and often: a browser has few connections, and long polls in several tabs would take them all.
async function keepFresh(node, cursor, isStale, refresh) {
  const trouble = element("div");
  node.prepend(trouble);
  for (await pause(2); node.isConnected; await pause(2)) {
    if (document.hidden) continue;
    try {
      const news = await call(`events?page_size=1000&after=${encodeURIComponent(cursor)}`);
      if (news.items.length || isStale()) await refresh();
      cursor = news.cursor;
      fill(trouble);
    } catch (error) {
      fill(trouble, problem(error.message, !(error instanceof Refusal) && " Trying again."));
    }
  }
}

function searchBar(state, choices, update) {
  const search = element("input", { type: "search", ariaLabel: "Search", placeholder: "Search names, tags, files and samples", value: state.q ?? "" });
  search.oninput = debounced(() => search.isConnected && update({ q: search.value.trim() }));
  const since = element("input", { type: "date", value: state.created_after ?? "", onchange: () => update({ created_after: since.value }) });
  const selects = Object.entries(choices).map(([name, values]) => {
    const options = [element("option", { value: "" }, `Any ${name}`), values.map(([value, label]) => element("option", { value, selected: value === state[name] }, label))];
    return element("select", { ariaLabel: name, onchange: ({ target }) => update({ [name]: target.value }) }, options);
  });
  const tag = state.tag && small(`Tagged ${state.tag} ×`, () => (tag.remove(), update({ tag: "" })));
  return bar(search, selects, element("label", { className: "hint" }, "Since ", since), tag);
}

// `rowOf` gives an item's cells. With `choices`, the filters' values, the list is the page's own,
// has a search, and keeps its state in the address. `isLive` tells which items change with no event.
export async function listing(kind, rowOf, { filter = {}, choices, empty, isLive = () => false }) {
  const state = choices ? address().query : {};
  const body = element("div");
  let [items, drawn, asked] = [[], undefined, 0];

  async function refresh() {
    const turn = ++asked;
    const count = Number(state.count) || PAGE;
    const wanted = [...SEARCH, ...Object.keys(choices ?? {})].filter((name) => state[name]).map((name) => [name, name === "created_after" ? localMidnight(state[name]) : state[name]]);
    // The service lists by age alone, so any other order needs every item.
    const found = await newest(kind, { ...filter, ...Object.fromEntries(wanted) }, state.order ? undefined : count);
    const next = JSON.stringify([found, state]);
    if (turn !== asked || next === drawn) return;
    [items, drawn] = [found.items, next];
    if (!items.length) return fill(body, hint(wanted.length ? "Nothing matches." : empty));
    const rows = sorted(items.map(rowOf), state.order).slice(0, count);
    const more = (state.order ? items.length > count : found.more) && bar(action("Show more", () => update({ count: count + 2 * PAGE })));
    const cut = state.order && found.more && hint(`Only the newest ${items.length.toLocaleString("en")} are sorted. Search to narrow the list.`);
    fill(body, table(rows, { order: state.order, onSort: (order) => update({ order }) }), more, cut);
  }

  async function update(changes) {
    Object.assign(state, changes);
    if (choices) keepInAddress(state);
    await refresh().catch((error) => ((drawn = undefined), fill(body, problem(error.message))));
  }

  const node = element("div", { className: "listing" }, choices && searchBar(state, choices, update), body);
  const start = can("read") && (await call("events?after=now"));
  await refresh();
  if (start) keepFresh(node, start.cursor, () => !drawn || items.some(isLive), refresh);
  return Object.assign(node, { refresh });
}
