import { load, type Trace, type TraceRow } from "./data";
import { capital, count, empty, h, href, marked, signClass, signMark, svg, type View } from "./dom";

const [COLUMN, ROW, WIDTH, HEIGHT] = [168, 78, 150, 40];
const LISTED = 200;

function drawing(trace: Trace, chosen: number): Element | false {
  const nodes = trace.nodes.filter((node) => node.place);
  if (!nodes.length) return false;
  const places = new Map(nodes.map((node) => [node.id, [node.place![0] * COLUMN, node.place![1] * ROW]]));
  const reach = Math.max(...[...places.values()].map(([x]) => Math.abs(x))) + WIDTH / 2 + 40;
  const depth = Math.max(...[...places.values()].map(([, y]) => y)) + HEIGHT + 40;
  const head = (name: string) =>
    svg("marker", { id: name, class: name, viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" },
      svg("path", { d: "M0 0L8 4L0 8z" }));
  return svg("svg", { viewBox: `${-reach} ${-HEIGHT} ${2 * reach} ${depth}`, width: 2 * reach, role: "group", "aria-label": "This trace's graph" },
    ["raises", "lowers", "unsigned"].map(head),
    trace.edges.map((edge, at) => {
      const [[x1, y1], [x2, y2]] = [places.get(edge.source)!, places.get(edge.target)!];
      const [down, shift] = [y2 > y1 ? 1 : -1, edge.sign * 12];
      const [start, end] = [y1 + (down * HEIGHT) / 2, y2 + (y1 === y2 ? down : -down) * (HEIGHT / 2)];
      // A long link bows out, so that it does not hide behind the nodes between its ends.
      const bow = Math.abs(y2 - y1) > ROW && Math.abs(x2 - x1) < WIDTH ? (x1 + x2 < 0 ? -130 : 130) : 0;
      const bend = y1 === y2 ? -24 : (end - start) * 0.3;
      return svg("a", { href: href("trace", { id: trace.id, link: at }), tabindex: -1 },
        svg("title", {}, edge.relation),
        svg("path", {
          class: `edge ${signClass(edge.sign)} ${at === chosen ? "chosen" : ""}`,
          "marker-end": `url(#${signClass(edge.sign)})`,
          d: `M${x1 + shift} ${start}C${x1 + shift + bow} ${start + bend} ${(x1 + 3 * x2) / 4 + shift + bow} ${end + (y1 === y2 ? bend : -bend)} ${x2 + shift + (x1 - x2) / 10} ${end}`,
        }));
    }),
    nodes.map((node) => {
      const [x, y] = places.get(node.id)!;
      return svg("foreignObject", { x: x - WIDTH / 2, y: y - HEIGHT / 2, width: WIDTH, height: HEIGHT },
        h("a", { class: "concept", href: href("graph", { concept: node.concept }), title: `${node.label} (${node.id})` }, node.label));
    }),
  );
}

export const traceView: View = async (query) => {
  const trace = await load<Trace>(`trace/${query.get("id")}`);
  const chosen = Number(query.get("link") ?? -1);
  const link = trace.edges[chosen];
  const labels = new Map(trace.nodes.map((node) => [node.id, node.label]));
  const phase = (name: string) =>
    trace.phases[name] && [h("h3", {}, capital(name)), h("p", { class: "prose" }, marked(trace.phases[name], link?.phase === name ? link.sentence : null))];
  const answer = h("div", { class: "answer" });
  // The one place that takes HTML: Python renders it from Markdown, with raw HTML and links off.
  answer.innerHTML = trace.answer;
  return h("article", { class: "page" },
    h("h2", {}, `Trace ${trace.id}`),
    h("p", { class: "quiet" },
      [trace.model, trace.mode && `${trace.mode} mode`].filter(Boolean).join(", "),
      !!trace.parent && [" · follows from ", h("a", { href: href("trace", { id: trace.parent }) }, `trace ${trace.parent}`)]),
    h("blockquote", {}, trace.question),
    trace.failure && h("p", { class: "badge contradicted" }, `This trace failed: ${trace.failure}.`),
    trace.passages.map(({ file, page, text }) => h("details", {}, h("summary", {}, `Read: ${file}, page ${page}`), text)),
    phase("brainstorm"),
    phase("graph"),
    trace.edges.length > 0 && [
      h("h3", {}, "Causal links"),
      h("div", { class: "drawing" }, drawing(trace, chosen)),
      h("ul", { class: "links columns" }, trace.edges.map((edge, at) =>
        h("li", {}, h("a", { href: href("trace", { id: trace.id, link: at }), "aria-current": at === chosen },
          signMark(edge.sign), h("span", {}, labels.get(edge.source), " ", h("em", {}, edge.relation), " ", labels.get(edge.target)))))),
    ],
    phase("patterns"),
    phase("synthesis"),
    trace.answer && [h("h3", {}, "Answer"), link?.phase === "answer" && h("blockquote", {}, h("mark", {}, link.sentence)), answer],
    trace.repairs.length > 0 && h("p", { class: "quiet" }, `Repairs made in reading it: ${trace.repairs.join("; ")}.`),
  );
};

export const tracesView: View = async () => {
  const traces = await load<TraceRow[]>("traces");
  if (!traces.length) return empty("No traces yet", "Add some with hypograph ideate or hypograph import.");
  const [list, total] = [h("ol", { class: "items" }), h("p", { class: "quiet" })];
  function show(text: string) {
    const found = traces.filter(({ id, question }) => `${id} ${question}`.toLowerCase().includes(text.toLowerCase()));
    total.textContent = count(found.length, "trace") + (found.length > LISTED ? `, of which the first ${LISTED} are shown.` : "");
    list.replaceChildren(...found.slice(0, LISTED).map(({ id, question, failure }) =>
      h("li", { value: id }, h("a", { href: href("trace", { id }) },
        failure && h("small", { class: "badge contradicted" }, failure), h("span", { class: "clamp" }, question)))));
  }
  show("");
  const label = "Search the questions";
  return h("div", { class: "page" },
    h("input", { type: "search", placeholder: label, "aria-label": label, oninput: (event) => show(event.target.value) }), total, list);
};
