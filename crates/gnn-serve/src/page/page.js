// Ids and titles enter the page only as text nodes, and URLs only through URLSearchParams.

const LONGEST_LIST = 50;
const HISTORY_SHOWN = 200;
const SUGGESTIONS = 6;
const VALUES_SHOWN = 12;
const REASONS = 3;
// The fields whose values shape the list, and stand in the address.
const OPTIONS = ["k", "where", "seen", "basket", "diversity", "new_share", "max_per"];
const VIEWS = {
  user: { prompt: "A user's id", action: "Recommend" },
  history: { prompt: "Find an item by its title or id", action: "Add" },
  item: { prompt: "Find an item by its title or id", action: "Show" },
};

const $ = (id) => document.getElementById(id);
const titles = new Map();
let model;
// Each view keeps its subject while another is shown. A history has its oldest item first.
let view = "user";
const subjects = { user: "", history: JSON.parse(sessionStorage.getItem("history")) ?? [], item: "" };
// The newest work of each kind cancels the one before it.
const underWay = new Map();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button", onclick });
}

function name(id, title) {
  return title ? element("span", "name", title, " ", element("span", "id", id)) : element("span", "name", id);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const more = (total, shown) => (total > shown.length ? `and ${(total - shown.length).toLocaleString("en")} more` : "");
const digits = (value) => (value === 0 || Math.abs(value) >= 0.01 ? value.toFixed(3) : value.toPrecision(2));
const signed = (value) => (value < 0 ? "−" : "+") + digits(Math.abs(value));

function tell(id, message) {
  $(id).textContent = message;
  $(id).hidden = !message;
}

// Asking the server

async function call(path, question, signal) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const body = question && JSON.stringify(question);
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), { code: answer.error.code });
  for (const { item, title } of Array.isArray(answer.items) ? answer.items : []) titles.set(item, title);
  return answer;
}

const upTo = (count) => Math.min(count, model.max_k);

async function attempt(kind, work) {
  underWay.get(kind)?.abort();
  const own = new AbortController();
  underWay.set(kind, own);
  showWaiting();
  try {
    await work(own.signal);
  } catch (error) {
    if (own.signal.aborted) return;
    if (error.code === "unauthorized") lock("The server's token has changed. Enter the new one.");
    else tell("error", error instanceof TypeError ? "The server does not answer." : error.message);
  } finally {
    if (underWay.get(kind) === own) underWay.delete(kind);
    showWaiting();
  }
}

function showWaiting() {
  $("waiting").textContent = underWay.size ? "Waiting for the server…" : "";
  $("results").ariaBusy = underWay.has("list");
}

function lock(why) {
  for (const work of underWay.values()) work.abort();
  sessionStorage.removeItem("token");
  tell("error", why);
  $("ask").hidden = $("results").hidden = true;
  $("unlock").hidden = false;
  $("token").focus();
}

async function start(signal) {
  const health = await call("healthz", null, signal);
  if (health.needs_token) return lock(sessionStorage.getItem("token") ? "The token is wrong." : "");
  const reasons = health.stale.map(({ reason }) => reason).join("; ");
  tell("stale", reasons && `A changed file was not taken in, so its old contents are served. ${reasons}`);
  model = await call("v1/model", null, signal);
  $("model").textContent = model.model;
  $("facts").textContent = ["user", "item", "interaction"].map((noun) => counted(model[`${noun}s`], noun)).join(" · ");
  for (const id of ["where-label", "max_per-label", "attributes"]) $(id).hidden = !model.item_attributes.length;
  Object.assign($("k"), { max: upTo(LONGEST_LIST), defaultValue: upTo(10) });
  for (const id of ["diversity", "new_share"]) $(id).defaultValue = model[id];
  $("seen").defaultChecked = model.include_seen;
  $("as-history").hidden = $("keep").hidden = !model.takes_histories;
  const wasLocked = !$("unlock").hidden;
  $("unlock").hidden = true;
  $("ask").hidden = false;
  restore();
  if (wasLocked) $("who").focus();
}

// The question. The address holds it after its #, so that it can be shared and gone back to, and is not sent to any log.

const isBox = (field) => field.type === "checkbox";
const valueOf = (field) => (isBox(field) ? String(field.checked) : field.value);
const defaultOf = (field) => (isBox(field) ? String(field.defaultChecked) : field.defaultValue);
// A semicolon that no further sign follows belongs to a value.
const clauses = (text) => text.split(/;(?=[^;]*[=<>]|\s*$)/).map((part) => part.trim()).filter(Boolean);

// Every item that was added, in order. An address remembers how many it has seen, so that going back to it keeps the later ones.
const added = [];

function restore() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const field of OPTIONS.map($)) {
    const value = saved.get(field.id) ?? defaultOf(field);
    Object.assign(field, isBox(field) ? { checked: value === "true" } : { value });
  }
  $("shaping").open ||= ["diversity", "new_share", "max_per"].some((id) => saved.has(id));
  const next = Object.keys(VIEWS).find((name) => saved.has(name)) ?? "user";
  subjects[next] = next === "history" ? saved.getAll(next).filter(Boolean) : (saved.get(next) ?? "");
  window.history.replaceState(window.history.state ?? added.length, "");
  if (next === "history") subjects.history = [...new Set([...subjects.history, ...added.slice(window.history.state)])];
  switchTo(next);
  attempt("list", show);
}

// Only a step that leaves something behind gets an address of its own, so Back never takes an added item away.
function ask({ isStep = false } = {}) {
  const ids = [subjects[view]].flat();
  const saved = new URLSearchParams((ids.length ? ids : [""]).map((id) => [view, id]));
  for (const field of OPTIONS.map($)) if (valueOf(field) !== defaultOf(field)) saved.set(field.id, valueOf(field));
  if (location.hash !== `#${saved}`) window.history[isStep ? "pushState" : "replaceState"](added.length, "", `#${saved}`);
  return attempt("list", show);
}

function switchTo(next) {
  view = next;
  for (const name in VIEWS) $(`as-${name}`).ariaPressed = name === view;
  $("who").value = view === "user" ? subjects.user : "";
  $("who").placeholder = $("who").ariaLabel = VIEWS[view].prompt;
  $("go").textContent = VIEWS[view].action;
  $("seen-label").hidden = view === "item";
  $("basket-label").hidden = view !== "item";
  attempt("hints", suggest);
}

function go(next, subject = subjects[next]) {
  subjects[next] = subject;
  switchTo(next);
  return ask({ isStep: true });
}

// An id that was typed counts as soon as anything else changes, so that no list stands under another user's id.
function askAgain() {
  const typed = $("who").value.trim();
  return view === "user" && typed !== subjects.user ? go("user", typed) : ask();
}

async function add(item) {
  if (!subjects.history.includes(item)) subjects.history = [...subjects.history, item];
  added.push(item);
  if (view === "history") attempt("hints", suggest);
  await (view === "history" ? ask() : go("history"));
  $("history").scrollTop = $("history").scrollHeight;
}

// Finding items

function hint(text, buttons) {
  $("hints").replaceChildren(element("span", "quiet", text), ...buttons);
}

// The button is about to be replaced, so a keyboard goes on from the field. After a tap, that would cover the list with a phone's keys.
function choice(choose, label) {
  const onclick = ({ detail: clicks }) => {
    if (!clicks) $("who").focus();
    choose();
  };
  return button("", onclick, label);
}

async function suggest(signal, remark) {
  if (view === "user") return hint("Try", model.some_users.map((id) => choice(() => go("user", id), id)));
  const deny = view === "history" ? subjects.history : [];
  const { items, total } = await call("v1/items", { q: $("who").value, k: upTo(SUGGESTIONS), deny }, signal);
  const choose = view === "history" ? add : (item) => go("item", item);
  const none = deny.length ? "No other item matches." : "No item matches.";
  hint(remark ?? (total ? VIEWS[view].action : none), items.map(({ item, title }) => choice(() => choose(item), name(item, title))));
  $("hints").append(element("span", "quiet", more(total, items)));
}

// Enter takes the best match. If the history has that one already, the next best would be a wrong guess.
async function takeBestMatch(signal) {
  const [q, typedIn] = [$("who").value, view];
  const [best] = (await call("v1/items", { q, k: 1 }, signal)).items;
  if (!best || view !== typedIn) return;
  if (view === "item") return void go("item", best.item);
  if (subjects.history.includes(best.item)) {
    return void attempt("hints", (own) => suggest(own, `${best.title ?? best.item} is in the history already.`));
  }
  if ($("who").value === q) $("who").value = "";
  add(best.item);
}

// Attributes

function wantedIn(column) {
  const condition = clauses($("where").value).find((part) => part.startsWith(`${column}=`));
  return condition?.slice(column.length + 1).split("|") ?? [];
}

function toggle(column, value) {
  const before = wantedIn(column);
  const wanted = before.includes(value) ? before.filter((other) => other !== value) : [...before, value];
  const others = clauses($("where").value).filter((part) => !part.startsWith(`${column}=`));
  $("where").value = [...others, ...(wanted.length ? [`${column}=${wanted.join("|")}`] : [])].join("; ");
  askAgain();
}

function markChosenValues() {
  for (const chip of document.querySelectorAll(".values button[name]")) chip.ariaPressed = wantedIn(chip.name).includes(chip.value);
}

// `question` is what gave the attributes. Those of a single item need no counts.
function showValues(id, attributes, question) {
  const rows = ({ name: column, values, total, range }) => {
    const chip = ({ value, items }) => {
      const count = question.allow ? [] : [" ", element("span", "id", items.toLocaleString("en"))];
      return Object.assign(button("", () => toggle(column, value), value, ...count), { name: column, value, title: value });
    };
    const showRest = ({ target }) => attempt("values", async (signal) => {
      const [all] = (await call("v1/attributes", { ...question, column, k: model.max_k }, signal)).attributes;
      const chips = all.values.slice(values.length).map(chip);
      target.replaceWith(...chips, element("span", "quiet", more(all.total, all.values)));
      markChosenValues();
      chips[0]?.focus();
    });
    const isCut = total > values.length;
    const shown = isCut && range
      ? [element("span", "quiet", `Numbers from ${range[0]} to ${range[1]}, for a filter such as ${column}<${range[1]}`)]
      : [...values.map(chip), ...(isCut ? [button("link", showRest, more(total, values))] : [])];
    return [element("dt", "", column), element("dd", "", ...shown)];
  };
  $(id).replaceChildren(...attributes.filter(({ total }) => total).flatMap(rows));
  markChosenValues();
}

async function showAttributes(signal) {
  const q = $("value").value.trim();
  const { attributes } = await call("v1/attributes", { q, k: upTo(VALUES_SHOWN) }, signal);
  // Titles and the like would fill the panel, and each would leave a single item.
  const isTelling = ({ total, range }) => q || range || total <= VALUES_SHOWN || total < model.items / 2;
  showValues("values", attributes.filter(isTelling), { q });
  const others = attributes.filter((attribute) => !isTelling(attribute)).map(({ name: column }) => column);
  if (others.length) $("values").append(element("dt", "quiet", `Nearly every item has its own ${others.join(", ")}; find those above.`));
  if (!$("values").children.length) $("values").append(element("dt", "quiet", "No value matches."));
}

// The answer

async function show(signal) {
  tell("error", "");
  markChosenValues();
  sessionStorage.setItem("history", JSON.stringify(subjects.history));
  if (subjects[view] === "") return void ($("results").hidden = true);
  const own = { user: forUser, history: forHistory, item: forItem }[view]();
  const shaping = { diversity: $("diversity").valueAsNumber, new_share: $("new_share").valueAsNumber, max_per: clauses($("max_per").value) };
  const question = { ...own.who, ...own.options, k: $("k").valueAsNumber, where: clauses($("where").value), ...shaping };
  const list = await call(own.route, question, signal).catch((error) => ({ error }));
  signal.throwIfAborted();
  // A history stays in sight when an option makes its list fail.
  let hasSubject = list.error ? ["invalid_request", "unsupported"].includes(list.error.code) : !list.fallback && !list.by_attributes;
  // A user whom only the table of users has may still get the popular items, but has no history.
  if (hasSubject) hasSubject = await own.showBeside(signal).then(() => true, (error) => {
    if (error.code === "unknown_user") return false;
    $("results").hidden ||= !signal.aborted;
    throw error;
  });
  $("results").hidden = !hasSubject && Boolean(list.error);
  $("history-card").hidden = !hasSubject || view === "item";
  $("item-card").hidden = !hasSubject || view !== "item";
  $("list-card").hidden = Boolean(list.error);
  if (list.error) throw list.error;
  showList(list, own, question.k);
}

function forUser() {
  const { user } = subjects;
  const showBeside = async (signal) => {
    const { items, total } = await call("v1/history", { user, k: upTo(HISTORY_SHOWN) }, signal);
    showHistory(items.map(({ item }) => itemRow(item)), total, more(total, items));
  };
  return { route: "v1/recommend", who: { user }, options: { include_seen: $("seen").checked }, title: `Recommended for ${user}`, showBeside };
}

// The items of a history that is longer than the server takes cannot shape the list, but they are kept out of it.
function forHistory() {
  const all = subjects.history;
  const [older, history] = [all.slice(0, -model.max_history), all.slice(-model.max_history)];
  const showBeside = async (signal) => {
    // A history that came from the address has no titles yet.
    const untitled = all.filter((id) => !titles.has(id));
    for (let at = 0; at < untitled.length; at += model.max_k) {
      await call("v1/items", { allow: untitled.slice(at, at + model.max_k), k: model.max_k }, signal);
    }
    const unknown = all.filter((id) => !titles.has(id));
    const notes = [
      older.length && `The server takes ${counted(history.length, "item")}, so only the newest shape the list.`,
      older.length && `The other ${older.length.toLocaleString("en")} just count as seen.`,
      unknown.length && `The model does not know ${unknown.join(", ")}.`,
    ];
    showHistory(all.map((item) => itemRow(item, removeButton(item))), all.length, notes.filter(Boolean).join(" "));
  };
  const options = { include_seen: $("seen").checked, deny: $("seen").checked ? [] : older };
  return { route: "v1/recommend", who: { history }, options, title: "Recommended for this history", showBeside };
}

function forItem() {
  const { item } = subjects;
  const showBeside = async (signal) => {
    const about = { allow: [item], k: upTo(VALUES_SHOWN) };
    const [, { attributes }] = await Promise.all([call("v1/items", about, signal), call("v1/attributes", about, signal)]);
    $("item-title").replaceChildren(name(item, titles.get(item)));
    showValues("item-values", attributes.filter(({ values }) => values[0]?.value !== titles.get(item)), about);
  };
  const [by, title] = $("basket").checked ? ["basket", "Bought together with it"] : [null, "Items similar to it"];
  return { route: "v1/similar", who: { item }, options: { by }, title, showBeside };
}

function showHistory(rows, total, note) {
  $("history").replaceChildren(...rows);
  $("history-count").textContent = counted(total, "item");
  $("history-note").textContent = note;
  $("copy").hidden = view !== "user" || !model.takes_histories;
}

function itemRow(item, ...buttons) {
  return element("li", "", name(item, titles.get(item)), similarButton(item), ...buttons);
}

function similarButton(item) {
  const open = () => go("item", item).then(() => $("list-title").focus());
  return Object.assign(button("link", open, "Similar"), { ariaLabel: `Similar to ${titles.get(item) ?? item}` });
}

function removeButton(item) {
  const remove = async () => {
    const place = subjects.history.indexOf(item);
    await go("history", subjects.history.filter((other) => other !== item));
    const left = $("history").querySelectorAll(".remove");
    (left[Math.min(place, left.length - 1)] ?? $("who")).focus();
  };
  return Object.assign(button("remove", remove, "×"), { ariaLabel: `Remove ${item}` });
}

// The server gives a history in pages, the newest item first.
async function copyHistory(signal) {
  const [{ user }, items] = [subjects, []];
  for (let total = 1; items.length < total; ) {
    const page = await call("v1/history", { user, k: model.max_k, from: items.length + 1 }, signal);
    items.push(...page.items.map(({ item }) => item));
    total = page.total;
  }
  go("history", items.reverse()).then(() => $("history-title").focus());
}

function showList(list, { who, title }, k) {
  const explains = view !== "item" && model.explains && !list.popular && !list.by_attributes && list.items.length > 0;
  $("list-title").textContent = list.popular ? "Popular items" : title;
  $("list-note").textContent = noteOn(list, explains);
  $("list-end").textContent = list.items.length && list.items.length < k ? `Only ${counted(list.items.length, "item")} can be listed.` : "";
  const places = list.items.map(() => element("div", "reasons"));
  const row = ({ item, title: own, score }, at) =>
    element("li", "", element("span", "rank", at + 1), name(item, own), similarButton(item), element("span", "score", digits(score)), places[at]);
  $("list").replaceChildren(...list.items.map(row));
  attempt("reasons", async (signal) => {
    if (!explains) return;
    const reasons = await Promise.all(list.items.map(({ item }) => call("v1/explain", { ...who, item, k: upTo(REASONS) }, signal)));
    showReasons(places, reasons.map((why) => (why.aspects ? byRelation(why) : byHistory(why))));
  });
}

function noteOn(list, explains) {
  if (!list.items.length) return "No item is left after the filters.";
  if (list.fallback) return "The model does not know this user.";
  if (list.by_attributes) return "This user has no history, so the list goes by the user's attributes.";
  if (list.popular) return view === "user" ? "This user has no like to go by." : "Add an item to the history for a list of its own.";
  if (view === "item") return "";
  return explains ? "The bars under an item show what adds to its score, or takes from it." : "This model gives no reasons.";
}

// Reasons

function byHistory(why) {
  return {
    parts: why.history.map(({ id, title, part }) => [part, name(id, title)]),
    rest: [[why.of_others, counted(why.others, "other item")], [why.bias, "the item's bias"], [why.rest, "unexplained"]],
    score: why.score,
  };
}

// The item's relations, which sum to the score with the rest. The user's would split the same score a second time.
function byRelation({ item, bias, score }) {
  const label = ({ relation, type, neighbors, count }) => {
    const names = neighbors.map(({ id, title }) => title ?? id).join(", ");
    const kind = relation.endsWith("interactions") ? `${type}s` : relation;
    return element("span", "name", `its ${kind}: ${names}${count > neighbors.length ? ", …" : ""}`);
  };
  return {
    parts: item.relations.filter(({ count }) => count > 0).map((relation) => [relation.part, label(relation)]),
    rest: [[item.own, "its own vector"], [item.usual, "a usual item"], [bias, "the item's bias"]],
    score,
  };
}

// Bars share one scale, so that they compare between items too.
function showReasons(places, reasons) {
  const counts = (part, score) => Math.abs(part) > 0.005 * Math.abs(score);
  const largest = Math.max(...reasons.flatMap(({ parts }) => parts.map(([part]) => Math.abs(part))));
  reasons.forEach(({ parts, rest, score }, at) => {
    for (const [part, label] of parts.filter(([part]) => counts(part, largest))) {
      const bar = element("span", part < 0 ? "bar against" : "bar");
      bar.style.width = `${(100 * Math.abs(part)) / largest}%`;
      places[at].append(bar, element("span", "part", signed(part)), label);
    }
    const others = rest.filter(([part]) => counts(part, score)).map(([part, label]) => `${label}\u00a0${signed(part)}`);
    places[at].append(element("p", "quiet", others.join(" · ")));
  });
}

// Events

$("unlock").onsubmit = (event) => {
  event.preventDefault();
  // A header cannot hold other characters, and neither can the server's token.
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^!-~]/g, " "));
  $("token").value = "";
  attempt("start", start);
};
$("ask").onsubmit = (event) => {
  event.preventDefault();
  const isSearch = view !== "user" && $("who").value.trim() && [$("who"), $("go"), document.body].includes(document.activeElement);
  if (isSearch) attempt("match", takeBestMatch);
  else askAgain();
};
$("who").oninput = () => view !== "user" && attempt("hints", suggest);
for (const name in VIEWS) $(`as-${name}`).onclick = () => go(name);
for (const field of OPTIONS.map($)) field.onchange = () => field.reportValidity() && askAgain();
$("attributes").ontoggle = $("value").oninput = () => $("attributes").open && attempt("attributes", showAttributes);
$("copy").onclick = () => attempt("copy", copyHistory);
$("keep").onclick = () => add(subjects.item).then(() => $("history-title").focus());
// The first click of a double click may already have put another button under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
window.onhashchange = () => model && $("unlock").hidden && restore();
attempt("start", start);
