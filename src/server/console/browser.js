// Runs in the browser. The server draws the page; this keeps it fresh and works the retry buttons.
const REFRESH_PAUSE = 3000;
const REFRESH_TIMEOUT = 10_000;

const OUTCOMES = {
  delivered: ["good", "Delivered"],
  obsolete: ["good", "Dropped unsent"],
  due: ["good", "Due now"],
  held: ["warn", "Not retried"],
  failed: ["bad", "Failed again"],
  refused: ["warn", "Not retried"],
  unknown: ["warn", "Not retried"],
  interrupted: ["warn", "Interrupted, and still parked"],
};

// A proxy may mount the page below a path, with or without a last slash. fetch refuses credentials in a URL.
const base = location.origin + location.pathname.replace(/\/?$/, "/");
const [main, unreachable, outcome, favicon] = ["main", "#unreachable", "#outcome", "link[rel=icon]"]
  .map((selector) => document.querySelector(selector));
const retrying = new Set();
let timer;
let latest;

/** Makes `old` like `fresh`, and touches only what differs: scroll, focus and selection stay. */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const keyOf = (node) => node.id || node.nodeName;
  const spare = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = spare.get(keyOf(child))?.shift();
    if (twin) morph(twin, child);
    return twin ?? child;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function markRetrying(root) {
  for (const button of root.querySelectorAll("[data-retry]")) {
    const isBusy = retrying.has(button.dataset.retry);
    // A disabled button would lose the focus.
    button.setAttribute("aria-disabled", isBusy);
    button.textContent = isBusy ? "Retrying…" : "Retry";
  }
}

function show(page) {
  const focused = document.activeElement;
  markRetrying(page);
  morph(main, page.querySelector("main"));
  // A row that has moved has lost it.
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  document.title = page.title;
  favicon.href = page.querySelector("link[rel=icon]").href;
  unreachable.hidden = true;
}

function showUnreachable(why) {
  const since = main.querySelector("#as-of").textContent;
  const message = `bellhop is unreachable: ${why}. This is how things stood at ${since}.`;
  // An alert is read aloud each time it changes.
  if (unreachable.lastElementChild.textContent !== message) {
    unreachable.lastElementChild.textContent = message;
  }
  unreachable.hidden = false;
  document.title = "Unreachable · bellhop";
  favicon.href = favicon.dataset.unreachable;
}

/** The page as it is now, or else why there is none. */
async function load() {
  try {
    const response = await fetch(base + location.search, { signal: AbortSignal.timeout(REFRESH_TIMEOUT) });
    if (!response.ok) return `the answer is HTTP ${response.status}`;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.querySelector("main #verdict") ? page : "another page answers";
  } catch {
    return "there is no answer";
  }
}

async function refresh() {
  clearTimeout(timer);
  const loading = latest = load();
  const page = await loading;
  if (loading !== latest) return;
  timer = setTimeout(refresh, REFRESH_PAUSE);
  if (typeof page === "string") showUnreachable(page);
  else show(page);
}

/** Spells out control and bidirectional characters, as the server does in the page. */
function visible(text) {
  return text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

async function retry({ retry: id, title }) {
  retrying.add(id);
  markRetrying(main);
  const result = await fetch(`${base}api/failed/${encodeURIComponent(id)}/retry`, { method: "POST" })
    .then((response) => response.json().catch(() => ({ message: `HTTP ${response.status}` })))
    .catch(() => ({ message: "bellhop did not answer" }));
  const [tone, label] = OUTCOMES[result.outcome] ?? ["warn", "Outcome unknown"];
  const heading = document.createElement("b");
  heading.textContent = `${label}: ${title}`;
  outcome.className = tone;
  outcome.hidden = false;
  outcome.firstElementChild.replaceChildren(heading, visible(result.reason ?? result.message ?? ""));
  retrying.delete(id);
  markRetrying(main);
  await refresh();
}

main.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.retry && !retrying.has(dataset.retry)) retry(dataset);
});
main.addEventListener("input", ({ target: { value } }) => {
  const url = new URL(location.href);
  url.search = value && new URLSearchParams({ q: value });
  history.replaceState(null, "", url);
  clearTimeout(timer);
  timer = setTimeout(refresh, 200);
});
outcome.querySelector("button").addEventListener("click", () => outcome.hidden = true);
// A browser slows the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
timer = setTimeout(refresh, REFRESH_PAUSE);
