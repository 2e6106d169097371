// The whole graph in WebGL. One canvas lives as long as its data, so the camera keeps its place.
import Graph from "graphology";
import Sigma from "sigma";
import type { IdeaGraph } from "./data";
import { h, href } from "./dom";

type Point = { x: number; y: number };
type Places = Map<number, Point>;

const COMMUNITIES = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A800"];
const BIRTH = ["#5b3f9e", "#46589f", "#36749b", "#2b8e94", "#22a884", "#54c568", "#a5d136", "#e8c51c"];

export class Canvas {
  readonly element = h("div", { class: "canvas" });
  readonly graph = new Graph({ multi: true });
  readonly last: number;
  until = Infinity;
  byBirth = false;
  private places: Places = new Map();
  private sigma?: Sigma;
  private labelled: (Point & { width: number })[] = [];

  constructor(readonly data: IdeaGraph) {
    data.concepts.forEach(({ label, x, y }, at) => this.graph.addNode(at, { label, x, y }));
    data.links.forEach((link, at) => this.graph.addEdgeWithKey(at, link.source, link.target));
    this.last = data.links.reduce((last, link) => Math.max(last, link.traces[0]), data.concepts.at(-1)!.born);
  }

  /** Call this once the element is on the page. With no places, it shows the whole graph. */
  show(places = this.places): void {
    const moved = String([...places.keys()]) !== String([...this.places.keys()]);
    this.places = places;
    const { concepts, links } = this.data;
    const style = getComputedStyle(document.body);
    const [ink, paper, line, ...signs] = ["ink", "paper", "line", "lowers", "unsigned", "raises"].map((name) => style.getPropertyValue(`--${name}`));
    const near = places.size > 0;
    const scale = Math.min(2.4, Math.max(0.4, this.element.clientWidth / 22 / Math.sqrt(concepts.length)));
    this.graph.updateEachNodeAttributes((key) => {
      const { born, community, label } = concepts[+key];
      const { x, y } = near ? places.get(+key) ?? { x: 0, y: 0 } : concepts[+key];
      const color = this.byBirth ? BIRTH[Math.floor(((born - 1) / this.last) * BIRTH.length)] : COMMUNITIES[community % COMMUNITIES.length];
      return { x, y, label, color, hidden: born > this.until || (near && !places.has(+key)),
        size: near ? 5 : scale * Math.min(12, 1 + Math.sqrt(this.graph.degree(key))),
        forceLabel: places.has(+key) && places.size * 13 < this.element.clientHeight };
    });
    const [centre] = places.keys();
    const path = places.get(centre)?.y !== 0;
    this.graph.updateEachEdgeAttributes((key) => {
      const { source, target, sign, traces } = links[+key];
      const hidden = traces[0] > this.until || (near && !path && source !== centre && target !== centre);
      return near ? { hidden, size: 1.8, color: signs[sign + 1], type: "arrow" } : { hidden, size: 0.6, color: line };
    });
    try {
      this.sigma ??= this.start();
    } catch {
      return this.element.replaceChildren(h("p", { class: "empty" }, "Drawing the graph needs WebGL. Search and paths still work."));
    }
    // A source's label stands to its left, clear of its links, where there is room.
    const roomy = this.element.clientWidth > 700;
    this.sigma.resize().setSetting("defaultDrawNodeLabel", (context, { key, label, x, y, size }) => {
      const left = roomy && (places.get(+key)?.x ?? 0) < 0;
      Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: left ? "right" : "left",
        fillStyle: ink, strokeStyle: paper, lineWidth: 3, lineJoin: "round" });
      const { width } = context.measureText(label ?? "");
      const overlaps = (other: Point & { width: number }) => Math.abs(other.y - y) < 14 && x < other.x + other.width + 12 && other.x < x + width + 12;
      if (!near && this.labelled.some(overlaps)) return;
      this.labelled.push({ x, y, width });
      for (const draw of ["strokeText", "fillText"] as const) context[draw](label ?? "", x + (left ? -size - 3 : size + 3), y + 4);
    });
    if (moved) this.sigma.getCamera().setState({ x: near && !roomy ? 0.62 : 0.5, y: 0.5, ratio: near ? 1.1 : 1 });
  }

  private start(): Sigma {
    const sigma = new Sigma(this.graph, this.element, {
      allowInvalidContainer: true, labelRenderedSizeThreshold: 3, labelDensity: 0.5, labelGridCellSize: 170,
      labelFont: "system-ui, sans-serif", labelSize: 12, minEdgeThickness: 0.8, stagePadding: 40,
    });
    const hover = sigma.getSetting("defaultDrawNodeHover");
    // The hover card is white in either theme.
    sigma.setSetting("defaultDrawNodeHover", (context, node, settings) => hover(context, node, { ...settings, labelColor: { color: "#111" } }));
    sigma.on("beforeRender", () => (this.labelled = []));
    return sigma.on("clickNode", ({ node }) => (location.hash = href("graph", { concept: this.data.concepts[+node].id })));
  }

  /** Sources on the left of a concept, and targets on its right. */
  around(at: number): Places {
    const targets = this.graph.outNeighbors(at).map(Number).filter((other) => other !== at);
    const sources = this.graph.inNeighbors(at).map(Number).filter((other) => other !== at && !targets.includes(other));
    const column = (members: number[], x: number) =>
      members.map((other, row): [number, Point] => [other, { x, y: 1.2 - (2.4 * (row + 0.4)) / members.length }]);
    return new Map([[at, { x: 0, y: 0 }], ...column(sources, -1), ...column(targets, 0.8)]);
  }

  along(from: number, route: number[]): Places {
    const stops = route.reduce((seen, edge) => [...seen, +this.graph.opposite(seen.at(-1), edge)], [from]);
    return new Map(stops.map((at, row) => [at, { x: 0.6 * (row % 2), y: -1 - row }]));
  }

  /** The links of a shortest path, ignoring direction; null if there is none. */
  path(from: number, to: number): number[] | null {
    const arrival = new Map<number, number[]>([[from, []]]);
    for (const [at, route] of arrival) {
      if (at === to) return route;
      this.graph.forEachEdge(at, (edge, _, source, target) => {
        const next = +source === at ? +target : +source;
        if (!arrival.has(next)) arrival.set(next, [...route, +edge]);
      });
    }
    return null;
  }

  dispose(): void {
    this.sigma?.kill();
  }
}
