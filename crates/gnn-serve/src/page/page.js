// Ids and titles enter the page only as text nodes, and URLs only through URLSearchParams.

const LONGEST_LIST = 50;
const HISTORY_SHOWN = 200;
const SUGGESTIONS = 6;
const REASONS = 3;

const $ = (id) => document.getElementById(id);
const titles = new Map();
let model;
// Whom the list is for: `user` is an id or "", and null while `history` counts.
let user = "";
let history = [];
// The newest request of each kind cancels the one before it.
const underWay = {};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(onclick, ...children) {
  return Object.assign(element("button", "", ...children), { type: "button", onclick });
}

function name(id, title) {
  return title ? element("span", "name", title, " ", element("span", "id", id)) : element("span", "name", id);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const digits = (value) => (value === 0 || Math.abs(value) >= 0.01 ? value.toFixed(3) : value.toPrecision(2));
const signed = (value) => (value < 0 ? "−" : "+") + digits(Math.abs(value));

function tell(id, message) {
  $(id).textContent = message;
  $(id).hidden = !message;
}

async function call(path, question, signal) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const body = question && JSON.stringify(question);
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  for (const { item, title } of Array.isArray(answer.items) ? answer.items : []) titles.set(item, title);
  return answer;
}

async function attempt(kind, work) {
  underWay[kind]?.abort();
  const { signal } = (underWay[kind] = new AbortController());
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) tell("error", error instanceof TypeError ? "The server does not answer." : error.message);
  }
}

async function start(signal) {
  const health = await call("healthz", null, signal);
  $("unlock").hidden = !health.needs_token;
  if (health.needs_token) {
    tell("error", sessionStorage.getItem("token") ? "The token is wrong." : "");
    sessionStorage.removeItem("token");
    return $("token").focus();
  }
  const reasons = health.stale.map(({ reason }) => reason).join("; ");
  tell("stale", reasons && `A changed file was not taken in, so its old contents are served. ${reasons}`);
  model = await call("v1/model", null, signal);
  $("model").textContent = model.model;
  $("facts").textContent = ["user", "item", "interaction"].map((noun) => counted(model[`${noun}s`], noun)).join(" · ");
  $("where-label").hidden = !model.item_attributes.length;
  $("where").placeholder = `column=value; the columns are ${model.item_attributes.join(", ")}`;
  Object.assign($("k"), { max: Math.min(LONGEST_LIST, model.max_k), defaultValue: Math.min(10, model.max_k) });
  $("as-history").hidden = !model.takes_histories;
  $("ask").hidden = false;
  await restore();
}

// The address holds the question after its #, so that it can be shared and gone back to, and is not sent to any log.
async function restore() {
  const saved = new URLSearchParams(location.hash.slice(1));
  history = saved.getAll("history").filter(Boolean);
  $("k").value = saved.get("k") ?? $("k").defaultValue;
  $("where").value = saved.get("where") ?? "";
  $("seen").checked = saved.has("seen") ? saved.get("seen") === "true" : model.include_seen;
  switchTo(saved.has("history") ? null : (saved.get("user") ?? ""));
  await attempt("list", show);
}

function ask() {
  if (!$("ask").reportValidity()) return;
  const saved = new URLSearchParams(user === null ? (history.length ? history : [""]).map((id) => ["history", id]) : { user });
  if ($("k").value !== $("k").defaultValue) saved.set("k", $("k").value);
  if ($("where").value) saved.set("where", $("where").value);
  if ($("seen").checked !== model.include_seen) saved.set("seen", $("seen").checked);
  if (location.hash !== `#${saved}`) window.history.pushState(null, "", `#${saved}`);
  attempt("list", show);
}

function switchTo(next) {
  user = next;
  const isNew = user === null;
  $("as-user").setAttribute("aria-pressed", !isNew);
  $("as-history").setAttribute("aria-pressed", isNew);
  $("who").value = user ?? "";
  $("who").placeholder = $("who").ariaLabel = isNew ? "Find an item by its title or id" : "A user's id";
  $("go").textContent = isNew ? "Add" : "Recommend";
  attempt("hints", suggest);
}

function choose(next) {
  switchTo(next);
  ask();
}

function add(item) {
  if (!history.includes(item)) history.push(item);
  choose(null);
  $("who").focus();
}

async function suggest(signal) {
  const hint = (text, buttons) => $("hints").replaceChildren(element("span", "quiet", text), ...buttons);
  if (user !== null) return hint("Try", model.some_users.map((id) => button(() => choose(id), id)));
  const q = $("who").value;
  const { items } = await call("v1/items", { q, k: Math.min(SUGGESTIONS, model.max_k) }, signal);
  const offered = items.filter(({ item }) => !history.includes(item));
  hint(offered.length ? "Add" : "No other item matches.", offered.map(({ item, title }) => button(() => add(item), name(item, title))));
  return offered;
}

async function show(signal) {
  tell("error", "");
  if (user === "") return void ($("results").hidden = true);
  const who = user === null ? { history } : { user };
  const where = $("where").value.split(";").filter((condition) => condition.trim());
  const question = { ...who, k: Number($("k").value), where, include_seen: $("seen").checked };
  const list = await call("v1/recommend", question, signal).catch((error) => {
    if (!signal.aborted) $("results").hidden = true;
    throw error;
  });
  await (user === null ? showNewHistory(list.unknown_items, signal) : showUsersHistory(signal));
  $("list-title").textContent = list.popular ? "Popular items" : `Recommended for ${user ?? "this history"}`;
  const explains = model.explains && !list.popular && list.items.length > 0;
  $("list-note").textContent = noteOn(list, explains);
  const places = list.items.map(() => element("div", "reasons"));
  const row = ({ item, title, score }, at) =>
    element("li", "", element("span", "rank", at + 1), name(item, title), element("span", "score", digits(score)), places[at]);
  $("list").replaceChildren(...list.items.map(row));
  $("results").hidden = false;
  if (!explains) return;
  const reasons = await Promise.all(list.items.map(({ item }) => call("v1/explain", { ...who, item, k: Math.min(REASONS, model.max_k) }, signal)));
  showReasons(places, reasons.map((why) => (why.aspects ? byRelation(why) : byHistory(why))));
}

function noteOn(list, explains) {
  if (!list.items.length) return "No item is left after the filters.";
  if (list.popular) return "Add an item to the history for a list of its own.";
  return explains ? "The bars under an item show what adds to its score, or takes from it." : "This model gives no reasons.";
}

async function showUsersHistory(signal) {
  const { items, total } = await call("v1/history", { user, k: Math.min(HISTORY_SHOWN, model.max_k) }, signal);
  $("history").replaceChildren(...items.map(({ item, title }) => element("li", "", name(item, title))));
  $("history-count").textContent = counted(total, "item");
  $("history-note").textContent = total > items.length ? `and ${total - items.length} more` : "";
  $("copy").hidden = !model.takes_histories;
  $("copy").title = total > items.length ? `Takes the ${items.length} items shown` : "";
  $("copy").onclick = () => {
    history = items.map(({ item }) => item);
    choose(null);
  };
}

async function showNewHistory(unknown, signal) {
  // A history that came from the address has no titles yet.
  const untitled = history.filter((id) => !titles.has(id) && !unknown.includes(id));
  await Promise.all(untitled.map((q) => call("v1/items", { q, k: 1 }, signal)));
  const row = (id) => {
    const remove = () => {
      history = history.filter((other) => other !== id);
      choose(null);
    };
    return element("li", "", name(id, titles.get(id)), Object.assign(button(remove, "×"), { ariaLabel: `Remove ${id}` }));
  };
  $("history").replaceChildren(...history.map(row));
  $("history-count").textContent = counted(history.length, "item");
  $("history-note").textContent = unknown.length ? `The model does not know ${unknown.join(", ")}.` : "";
  $("copy").hidden = true;
}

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

$("unlock").onsubmit = (event) => {
  event.preventDefault();
  // A header cannot hold other characters, and neither can the server's token.
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^!-~]/g, " "));
  $("token").value = "";
  attempt("start", start);
};
$("ask").onsubmit = (event) => {
  event.preventDefault();
  if (user !== null) return choose($("who").value.trim());
  if (!$("who").value.trim()) return ask();
  attempt("hints", async (signal) => (await suggest(signal)).slice(0, 1).forEach(({ item }) => add(item)));
};
$("who").oninput = () => user === null && attempt("hints", suggest);
$("as-user").onclick = () => choose(user ?? "");
$("as-history").onclick = () => choose(null);
for (const id of ["k", "where", "seen"]) $(id).onchange = ask;
window.onhashchange = () => model && restore();
attempt("start", start);
