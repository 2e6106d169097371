import { forget, live, load, request, type Overview, type Status } from "./data";
import { change, count, empty, form, h, href, say, toast, type View } from "./dom";
import { graphView } from "./graph";
import { hypothesesView } from "./hypotheses";
import "./style.css";
import { tracesView, traceView } from "./traces";

const figuresView: View = async () => {
  const figures = await load<{ caption: string; image: string }[]>("figures");
  if (!figures.length) return empty("Nothing to analyse yet", "The figures need a graph with at least two links.");
  return h("div", { class: "page wide" }, figures.map(({ caption, image }) =>
    h("figure", {}, h("figcaption", {}, caption), h("div", { class: "drawing", tabindex: 0 }, h("img", { src: image, alt: caption })))));
};

const VIEWS = new Map(Object.entries({ hypotheses: hypothesesView, graph: graphView, traces: tracesView, trace: traceView, figures: figuresView }));
const TABS = ["Hypotheses", "Graph", "Traces", "Figures"];
const [title, totals, banner, main] = [h("h1", {}, "Hypograph"), h("small", { class: "quiet" }), h("p", { class: "banner", role: "status", hidden: true }), h("main")];
const tabs = TABS.map((name, at) => h("a", { href: href(name.toLowerCase()), title: `Key ${at + 1}` }, name));
let [turn, shownView, shownAddress, blocked] = [0, "", "", false];

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  render();
}

async function render(): Promise<void> {
  const mine = ++turn;
  const [path, query] = location.hash.slice(1).split("?");
  const name = VIEWS.has(path) ? path : "hypotheses";
  tabs.forEach((tab) => tab.setAttribute("aria-current", String(tab.hash.startsWith(`#${name}`))));
  const waiting = setTimeout(() => mine === turn && name !== shownView && main.replaceChildren(empty("Working…", "This is computed once for each state of the run.")), 300);
  let page: HTMLElement;
  try {
    const overview = await load<Overview>("overview");
    page = await VIEWS.get(name)!(new URLSearchParams(query));
    if (mine === turn) showTotals(overview);
  } catch (error) {
    page = empty("This cannot be shown", (error as Error).message);
  }
  clearTimeout(waiting);
  if (mine !== turn) return;
  const scrolled = name === shownView ? [main, main.querySelector(".list")].map((element) => element?.scrollTop ?? 0) : [0, 0];
  const focused = main.contains(document.activeElement) && (document.activeElement as HTMLAnchorElement).hash;
  const typedInto = location.hash === shownAddress && main.querySelector<HTMLInputElement>("input:focus");
  main.replaceChildren(page);
  if (typedInto) resumeTyping(typedInto);
  [main, main.querySelector(".list")].forEach((element, at) => element?.scrollTo(0, scrolled[at]));
  page.dispatchEvent(new Event("shown"));
  if (focused) [...page.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  if (name === "trace") page.querySelector("mark")?.scrollIntoView({ block: "center" });
  [shownView, shownAddress] = [name, location.hash];
  blockWriting();
}

function showTotals(overview: Overview) {
  document.title = `${(title.textContent = overview.title)} · Hypograph`;
  totals.textContent = [count(overview.traces, "trace"), count(overview.concepts, "concept"), count(overview.links, "link")].join(" · ");
}

/** A redraw takes time, and the user may have begun to type since it started. */
function resumeTyping(old: HTMLInputElement) {
  const input = [...main.querySelectorAll("input")].find(({ ariaLabel }) => ariaLabel === old.ariaLabel);
  input?.focus();
  if (!input || input.type === "range" || input.value === old.value) return;
  input.value = old.value;
  input.dispatchEvent(new Event("input"));
}

function blockWriting() {
  document.querySelectorAll<HTMLButtonElement>("[data-writes]").forEach((button) => (button.disabled = blocked));
}

function onKey(event: KeyboardEvent) {
  const target = event.target as HTMLElement;
  if (event.key === "Escape") return target.blur();
  if (target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const items = [...main.querySelectorAll<HTMLAnchorElement>(".items a, .list .links > li > a")];
  const at = items.findLastIndex((item) => item === target || item.ariaCurrent === "true");
  if (event.key === "/") main.querySelector<HTMLElement>("input[type=search]")?.focus(), event.preventDefault();
  else if (event.key === "j" || event.key === "k") {
    const next = items[(items.includes(target as HTMLAnchorElement) ? items.indexOf(target as HTMLAnchorElement) : at) + (event.key === "j" ? 1 : -1)];
    next?.focus();
    if (shownView === "hypotheses") next?.click();
  } else tabs[Number(event.key) - 1]?.click();
}

let known: Status | undefined;
let following = Promise.resolve();
const follow = () => (following = following.then(catchUp));

async function catchUp(): Promise<void> {
  try {
    const status = await request<Status>("status");
    blocked = status.writing || !!status.asking;
    blockWriting();
    banner.hidden = !blocked;
    banner.textContent = status.asking ? `Asking the model: ${status.asking}`
      : "Another process is writing this run, and this page follows it. Asking and expanding must wait; merges, splits, stars and notes work now.";
    const { outcome } = status;
    if (known && outcome && JSON.stringify(outcome) !== JSON.stringify(known.outcome))
      say(outcome.error ?? h("a", { href: href("trace", { id: outcome.trace }) }, `Answered in trace ${outcome.trace}`));
    // A redraw would move the caret, or take the slider from under the pointer.
    const active = document.activeElement as HTMLInputElement;
    const typing = main.contains(active) && active.matches("input, select") && active.value !== "";
    const stale = known && known.version !== status.version;
    known = typing && known ? { ...status, version: known.version } : status;
    if (stale && !typing) forget(), await render();
  } catch (error) {
    banner.hidden = false;
    banner.textContent = (error as Error).message;
  }
}

document.body.append(
  h("header", {},
    h("div", { class: "title" }, title, totals),
    live && form("Ask a question into this run", "Ask", (question) => change("ask", { question }), { "data-writes": true }),
    h("nav", { "aria-label": "Views" }, tabs, h("button", { onclick: toggleTheme, "aria-label": "Switch between light and dark" }, "◐"))),
  banner, main, toast);
addEventListener("hashchange", render);
addEventListener("keydown", onKey);
addEventListener("redraw", render);
addEventListener("changed", follow);
render();
if (live) (async function poll() { await follow(); setTimeout(poll, 1000); })();
