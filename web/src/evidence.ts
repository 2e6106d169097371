// The traces behind one link, each with its sentence marked.
import { load, type Link, type Quote, type Trace } from "./data";
import { capital, count, h, href, marked } from "./dom";

const AT_ONCE = 5;

async function source(link: Link, id: number, causal: boolean): Promise<HTMLElement> {
  const trace = await load<Trace>(`trace/${id}`);
  const names = new Map(trace.nodes.map((node) => [node.id, node.name]));
  const at = trace.edges.findIndex((edge) => {
    const [from, to] = causal && edge.backwards ? [edge.target, edge.source] : [edge.source, edge.target];
    return names.get(from) === link.source && names.get(to) === link.target && edge.sign === link.sign;
  });
  const edge = trace.edges[at];
  const symbols = trace.nodes.filter(
    (node) => edge && [edge.source, edge.target].includes(node.id) && node.id.length < node.label.length - 3,
  );
  return h("article", { class: "source" },
    h("a", { href: href("trace", { id, link: at }) }, `Trace ${id}`),
    h("span", { class: "quiet" }, edge?.phase && ` · ${edge.phase}`, symbols.map((node) => ` · ${node.id} is ${node.label}`)),
    h("p", { class: "quiet clamp" }, trace.question),
    edge?.sentence
      ? h("blockquote", {}, marked(trace.phases[edge.phase!] ?? edge.sentence, edge.sentence, 110))
      : h("p", {}, "This trace has the link in its graph, with no sentence behind it."),
  );
}

/** A `causal` link runs from cause to effect, whichever way its traces worded it. */
export async function evidence(link: Link, causal: boolean, quotes: Quote[] = []): Promise<HTMLElement> {
  let shown = 0;
  const more = h("button", { onclick: () => extend() }, "More traces");
  const section = h("section", { class: "evidence" },
    h("h3", {}, `“${link.source} ${link.relation} ${link.target}”, stated in ${count(link.traces.length, "trace")}`),
    quotes.map((quote) =>
      h("article", { class: "source" },
        h("span", { class: `badge ${quote.verdict}` }, capital(quote.verdict)),
        ` by ${quote.file}, page ${quote.page}`,
        h("blockquote", {}, quote.quote))),
    more,
  );
  async function extend() {
    const ids = link.traces.slice(shown, (shown += AT_ONCE));
    more.before(...(await Promise.all(ids.map((id) => source(link, id, causal)))));
    more.hidden = shown >= link.traces.length;
  }
  await extend();
  return section;
}
