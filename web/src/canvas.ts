// The whole graph in WebGL. One canvas lives as long as its data, so the camera keeps its place.
import Graph from "graphology";
import Sigma from "sigma";
import type { IdeaGraph } from "./data";
import { h, href } from "./dom";

const COMMUNITIES = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A800"];
const BIRTH = ["#5b3f9e", "#46589f", "#36749b", "#2b8e94", "#22a884", "#54c568", "#a5d136", "#e8c51c"];

export class Canvas {
  readonly element = h("div", { class: "canvas" });
  readonly graph = new Graph({ multi: true });
  readonly last: number;
  until = Infinity;
  byBirth = false;
  private focus = new Set<number>();
  private sigma?: Sigma;
  private fitted = "";

  constructor(readonly data: IdeaGraph) {
    data.concepts.forEach(({ label, x, y }, at) => this.graph.addNode(at, { label, x, y }));
    data.links.forEach((link, at) => this.graph.addEdgeWithKey(at, link.source, link.target));
    this.last = data.links.reduce((last, link) => Math.max(last, link.traces[0]), data.concepts.at(-1)!.born);
  }

  /** Call this once the element is on the page. An empty focus shows everything. */
  show(focus: number[] = [...this.focus]): void {
    this.focus = new Set(focus);
    const { concepts, links } = this.data;
    const style = getComputedStyle(document.body);
    const [ink, faint, line, ...signs] = ["ink", "faint", "line", "lowers", "unsigned", "raises"].map((name) => style.getPropertyValue(`--${name}`));
    const scale = Math.min(2.4, Math.max(0.4, (this.element.clientWidth / 22) / Math.sqrt(concepts.length)));
    this.graph.updateEachNodeAttributes((key, node) => {
      const { born, community, label } = concepts[+key];
      const lit = !focus.length || this.focus.has(+key);
      const color = this.byBirth ? BIRTH[Math.floor(((born - 1) / this.last) * BIRTH.length)] : COMMUNITIES[community % COMMUNITIES.length];
      const size = scale * Math.min(12, 1 + Math.sqrt(this.graph.degree(key)));
      return { ...node, hidden: born > this.until, zIndex: +lit, color: lit ? color : faint, label: lit ? label : null,
        size: lit ? size : scale, forceLabel: this.focus.has(+key) && focus.length < 12 };
    });
    this.graph.updateEachEdgeAttributes((key) => {
      const { source, target, sign, traces } = links[+key];
      const lit = this.focus.has(source) && this.focus.has(target);
      return { hidden: traces[0] > this.until || (focus.length > 0 && !lit), size: lit ? 1.8 : 0.6, color: lit ? signs[sign + 1] : line, type: lit ? "arrow" : "line" };
    });
    try {
      this.sigma ??= this.start();
    } catch {
      return this.element.replaceChildren(h("p", { class: "empty" }, "Drawing the graph needs WebGL. Search and paths still work."));
    }
    this.sigma.resize().setSetting("labelColor", { color: ink });
    if (this.fitted !== String(focus)) this.fit(focus);
  }

  private start(): Sigma {
    const sigma = new Sigma(this.graph, this.element, {
      zIndex: true, allowInvalidContainer: true, labelRenderedSizeThreshold: 3, labelDensity: 0.6, labelGridCellSize: 140,
      labelFont: "system-ui, sans-serif", labelSize: 12, minEdgeThickness: 0.8, stagePadding: 40,
    });
    const hover = sigma.getSetting("defaultDrawNodeHover");
    // The hover card is white in either theme.
    sigma.setSetting("defaultDrawNodeHover", (context, node, settings) => hover(context, node, { ...settings, labelColor: { color: "#111" } }));
    return sigma.on("clickNode", ({ node }) => (location.hash = href("graph", { concept: this.data.concepts[+node].id })));
  }

  private fit(focus: number[]): void {
    this.fitted = String(focus);
    const places = focus.map((at) => this.sigma!.getNodeDisplayData(at)!);
    const [[x, width], [y, height]] = (["x", "y"] as const).map((side) => {
      const values = places.length ? places.map((place) => place[side]) : [0.15, 0.85];
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return [(low + high) / 2, high - low];
    });
    this.sigma!.getCamera().animate({ x, y, ratio: Math.max(0.06, 1.45 * Math.max(width, height)) }, { duration: 300 });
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
