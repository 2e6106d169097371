import { forget, live, load, type Hypothesis, type Overview } from "./data";
import { capital, change, count, empty, h, href, signClass, signMark, type View } from "./dom";
import { evidence } from "./evidence";

const KINDS: Record<string, [string, string]> = {
  bridge: ["Bridges", "Chains between distant concepts that no single answer stated."],
  conflict: ["Conflicts", "One cause and one effect, with opposite signs."],
  tradeoff: ["Trade-offs", "One cause that raises one outcome and lowers another."],
  loop: ["Loops", "Reinforcing or balancing feedback."],
};

function chain(hypothesis: Hypothesis, chosen: number): HTMLElement {
  const concept = (label: string) => h("a", { class: "concept", href: href("graph", { concept: label }) }, label);
  const paths: HTMLElement[] = [];
  hypothesis.chain.forEach((link, at) => {
    if (link.source !== hypothesis.chain[at - 1]?.target) paths.push(h("div", { class: "path" }, concept(link.source)));
    const { status } = link.evidence;
    paths.at(-1)!.append(
      h("a", { class: `step ${signClass(link.sign)}`, href: href("hypotheses", { id: hypothesis.id, link: at }), "aria-current": at === chosen },
        h("span", {}, signMark(link.sign), " ", link.relation),
        h("i", { class: "arrow" }),
        h("small", {}, count(link.traces.length, "trace"), at === hypothesis.weakest_link && " · weakest"),
        status !== "unchecked" && h("small", { class: `badge ${status}` }, status)),
      concept(link.target),
    );
  });
  return h("div", { class: "chain" }, paths);
}

function marking(hypothesis: Hypothesis): HTMLElement | false {
  const { id, mark } = hypothesis;
  if (!live) return !!mark?.note && h("p", {}, h("b", {}, "Note: "), mark.note);
  let state = mark?.state ?? "";
  const save = () => (change("mark", { id, state, note: note.value }), forget("overview"));
  const note: HTMLInputElement = h("input", { value: mark?.note, placeholder: "Your note", "aria-label": "Your note", oninput: save });
  const toggle = (wanted: string, label: string) =>
    h("button", {
      "aria-pressed": state === wanted,
      onclick() {
        state = state === wanted ? "" : wanted;
        save();
        dispatchEvent(new Event("redraw"));
      },
    }, label);
  return h("div", { class: "row" }, toggle("starred", "★ Star"), toggle("dismissed", "Dismiss"), note);
}

async function detail(hypothesis: Hypothesis, query: URLSearchParams): Promise<HTMLElement> {
  const wanted = Number(query.get("link") ?? hypothesis.weakest_link);
  const at = hypothesis.chain[wanted] ? wanted : 0;
  const { surprise, write_up: written } = hypothesis;
  return h("section", { class: "detail" },
    h("a", { class: "back", href: href("hypotheses", { kind: hypothesis.kind }) }, "← All hypotheses"),
    h("h2", {}, hypothesis.statement),
    h("p", { class: "quiet" },
      `Score ${hypothesis.score.toFixed(2)}. Predicted sign: ${["negative", "open", "positive"][hypothesis.sign + 1]}. `,
      !!surprise && `Its ends lie ${surprise.toFixed(1)} deviations further apart than usual.`),
    chain(hypothesis, at),
    marking(hypothesis),
    written && h("dl", {}, Object.entries(written).map(([name, text]) => [h("dt", {}, capital(name)), h("dd", {}, text)])),
    await evidence(hypothesis.chain[at], true, hypothesis.chain[at].evidence.quotes),
  );
}

export const hypothesesView: View = async (query) => {
  const { hypotheses } = await load<Overview>("overview");
  if (!hypotheses.length)
    return empty("No hypotheses yet", "They appear once traces share concepts. Grow the run with hypograph ideate.");
  const asked = hypotheses.find(({ id }) => id === query.get("id"));
  const kind = asked?.kind ?? (Object.hasOwn(KINDS, query.get("kind") ?? "") ? query.get("kind")! : hypotheses[0].kind);
  const ofKind = (name: string) => hypotheses.filter((hypothesis) => hypothesis.kind === name);
  const dismissed = (hypothesis: Hypothesis) => Number(hypothesis.mark?.state === "dismissed");
  const listed = ofKind(kind).sort((a, b) => dismissed(a) - dismissed(b));
  const chosen = asked ?? listed[0];
  const gone = query.has("id") && !asked;
  return h("div", { class: `split ${query.has("id") ? "opened" : ""}` },
    h("section", { class: "list" },
      h("nav", { class: "chips", "aria-label": "Kinds" }, Object.entries(KINDS).map(([name, [title]]) =>
        h("a", { href: href("hypotheses", { kind: name }), "aria-current": name === kind }, title, " ", h("small", {}, `${ofKind(name).length}`)))),
      h("p", { class: "quiet" }, KINDS[kind][1]),
      h("ol", { class: "items" }, listed.map((hypothesis) =>
        h("li", { class: hypothesis.mark?.state },
          h("a", { href: href("hypotheses", { id: hypothesis.id }), "aria-current": !gone && hypothesis === chosen },
            hypothesis.mark?.state === "starred" && "★ ", hypothesis.statement))))),
    chosen && !gone
      ? await detail(chosen, query)
      : h("section", { class: "detail" }, gone
        ? empty("That hypothesis is no longer among the best", "The run has changed since this link was made.")
        : empty(`No ${KINDS[kind][0].toLowerCase()} yet`, "A longer run gives more chances to find them.")),
  );
};
