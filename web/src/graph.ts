import { Canvas } from "./canvas";
import { live, load, type IdeaGraph } from "./data";
import { change, count, empty, form, h, href, signMark, type View } from "./dom";
import { evidence } from "./evidence";

const RESULTS = 12;
const LINKS_LISTED = 150;
let canvas: Canvas | undefined;
let texts: string[] = [];
let editorOpen = false;

function search(label: string, address: (id: string) => string, hubs: boolean): HTMLElement {
  const { data, graph } = canvas!;
  const list = h("ul", { class: "links results" });
  function show(typed: string) {
    const text = typed.trim().toLowerCase();
    const found = text || hubs ? texts.flatMap((names, at) => (names.includes(text) ? [at] : [])) : [];
    const weight = new Map(found.map((at) => [at, graph.degree(at) + 1e6 * +texts[at].includes(`\n${text}\n`)]));
    list.replaceChildren(...found.sort((a, b) => weight.get(b)! - weight.get(a)!).slice(0, RESULTS).map((at) => {
      const { id, label, aliases } = data.concepts[at];
      const alias = !label.toLowerCase().includes(text) && aliases.find((name) => name.toLowerCase().includes(text));
      return h("li", {}, h("a", { href: address(id) }, h("span", {}, id, alias && ` (${alias})`), h("small", {}, count(graph.degree(at), "link"))));
    }));
    if (text && !found.length) list.append(h("li", { class: "quiet" }, "No label or alias holds that."));
  }
  show("");
  const input: HTMLInputElement = h("input", { type: "search", placeholder: label, "aria-label": label,
    oninput: () => show(input.value), onkeydown: (event) => event.key === "Enter" && list.querySelector("a")?.click() });
  return h("div", {}, input, list);
}

function replay(): HTMLElement {
  const view = canvas!;
  const caption = h("output");
  const slider = h("input", { type: "range", min: 1, max: view.last, value: Math.min(view.until, view.last), "aria-label": "Replay growth", oninput: () => move() });
  function describe() {
    caption.textContent = `Iteration ${slider.value}: ${count(view.data.concepts.filter(({ born }) => born <= +slider.value).length, "concept")}`;
  }
  function move() {
    view.until = +slider.value < view.last ? +slider.value : Infinity;
    describe();
    view.show();
  }
  let timer = 0;
  function toggle() {
    clearInterval(timer);
    play.textContent = timer ? "Replay" : "Pause";
    if (!timer && +slider.value === view.last) slider.value = "1";
    timer = timer ? 0 : setInterval(() => {
      if (+slider.value === view.last || !slider.isConnected) return toggle();
      slider.stepUp(Math.ceil(view.last / 60));
      move();
    }, Math.max(100, 3000 / view.last));
  }
  const play = h("button", { onclick: toggle }, "Replay");
  const colours: HTMLSelectElement = h("select", { "aria-label": "Colour by", onchange: () => ((view.byBirth = colours.selectedIndex === 1), view.show()) },
    h("option", {}, "Colour: community"), h("option", { selected: view.byBirth }, "Colour: birth (purple to yellow)"));
  describe();
  return h("div", { class: "row controls" }, play, slider, caption, colours);
}

function editing(id: string, label: string, aliases: string[]): HTMLElement {
  return h("details", { open: editorOpen }, h("summary", { onclick: () => void (editorOpen = !editorOpen) }, "Expand, merge or split"),
    h("p", {}, h("button", { "data-writes": true, onclick: () => change("expand", { concept: label }) }, "Ask the model about it")),
    form("Concept to merge into this one", "Merge", (other) => change("merge", { keep: id, other })),
    aliases.length > 0 && form("Spelling to split off", "Split", (alias) => change("split", { alias })));
}

export const graphView: View = async (query) => {
  const data = await load<IdeaGraph>("graph");
  const { concepts, links } = data;
  if (!concepts.length) return empty("The graph is empty", "It grows as traces arrive.");
  if (canvas?.data !== data) {
    canvas?.dispose();
    canvas = Object.assign(new Canvas(data), { byBirth: canvas?.byBirth ?? false, until: canvas?.until ?? Infinity });
    texts = concepts.map(({ id, aliases }) => ["", id, ...aliases, ""].join("\n").toLowerCase());
  }
  const view = canvas;
  const [from, to] = ["concept", "to"].map((name) => concepts.findIndex(({ id }) => id === query.get(name)));
  const concept = concepts[from];
  const route = concept && to >= 0 ? view.path(from, to) : undefined;
  const listed = !concept ? [] : to >= 0 ? route ?? [] : view.graph.edges(from).map(Number);
  const places = !concept ? new Map() : route ? view.along(from, route) : view.around(from);
  const named = (at: number) => ({ ...links[at], source: concepts[links[at].source].label, target: concepts[links[at].target].label });
  const chosen = Number(query.get("link") ?? -1);
  const page = h("div", { class: "split graph", onshown: () => view.show(places) },
    h("section", { class: "list" },
      search("Search concepts and aliases", (id) => href("graph", { concept: id }), !concept),
      query.has("concept") && !concept && h("p", {}, `There is no concept “${query.get("concept")}”. It may have been merged.`),
      concept && [
        h("h2", {}, concept.id, to >= 0 && ` to ${concepts[to].id}`),
        h("p", { class: "quiet" }, route === null ? "No path joins these two." : route ? `${count(route.length, "link")}, ignoring direction.`
          : [`Born in trace ${concept.born}. `, concept.aliases.length > 0 && `Also written: ${concept.aliases.slice(0, 30).join(", ")}.`]),
        search("Find the path to…", (id) => href("graph", { concept: concept.id, to: id }), false),
        live && editing(concept.id, concept.label, concept.aliases),
        h("ul", { class: "links" }, await Promise.all(listed.slice(0, LINKS_LISTED).map(async (at) => {
          const link = named(at);
          return h("li", {},
            h("a", { href: href("graph", { concept: concept.id, to: query.get("to"), link: at }), "aria-current": at === chosen },
              signMark(link.sign), h("span", {}, link.source, " ", h("em", {}, link.relation), " ", link.target)),
            at === chosen && (await evidence(link, false)));
        }))),
        listed.length > LINKS_LISTED && h("p", { class: "quiet" }, `The first ${LINKS_LISTED} of ${count(listed.length, "link")}.`),
      ]),
    h("section", { class: "stage" }, view.element, replay()));
  return page;
};
