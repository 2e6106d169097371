// Elements are built from text nodes, so nothing that a model or a paper wrote can be markup.
import { request, type Sign } from "./data";

type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: any) => unknown)>;
export type View = (query: URLSearchParams) => Promise<HTMLElement>;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  element.append(...((children as unknown[]).flat(Infinity).filter(Boolean) as (Node | string)[]));
  return element;
}

export const h = <K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag: string, attributes: Attributes = {}, ...children: Child[]) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function href(view: string, query: Record<string, string | number | null | undefined> = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `#${view}${given.length ? "?" : ""}${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export const signClass = (sign: Sign) => ["lowers", "unsigned", "raises"][sign + 1];
export const signMark = (sign: Sign) =>
  h("span", { class: `sign ${signClass(sign)}`, title: signClass(sign) }, ["−", "?", "+"][sign + 1]);
export const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text: string) => text[0].toUpperCase() + text.slice(1);
export const empty = (title: string, help: string) => h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, help));

export function marked(text: string, sentence: string | null | undefined, around = Infinity): Child[] {
  const start = sentence ? text.indexOf(sentence) : -1;
  if (start < 0) return [text];
  const [before, after] = [text.slice(0, start), text.slice(start + sentence!.length)];
  return [
    before.length > around ? "…" + before.slice(-around).replace(/^\S*/, "") : before,
    h("mark", {}, sentence),
    after.length > around ? after.slice(0, around).replace(/\S*$/, "") + "…" : after,
  ];
}

export const toast: HTMLElement = h("div", { class: "toast", role: "alert", hidden: true, onclick: () => (toast.hidden = true) });
let fading = 0;
export function say(...message: Child[]): void {
  toast.replaceChildren(h("span", {}, message));
  toast.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), 12000);
}

/** Ask the server for a change, then show the result or the reason why not. */
export async function change(action: string, fields: Record<string, string>): Promise<boolean> {
  try {
    await request(action, fields);
  } catch (error) {
    say((error as Error).message);
    return false;
  }
  if (action === "merge" || action === "split")
    say("Done. ", h("button", { onclick: () => change("undo", {}) }, "Undo"));
  if (action !== "mark") dispatchEvent(new Event("changed"));
  return true;
}

export function form(label: string, button: string, submit: (text: string) => unknown, attributes: Attributes = {}) {
  const input = h("input", { placeholder: label, "aria-label": label, required: true });
  const onsubmit = async (event: Event) => {
    event.preventDefault();
    const text = input.value;
    input.value = "";
    if ((await submit(text)) === false) input.value = text;
  };
  return h("form", { class: "row", onsubmit }, input, h("button", attributes, button));
}
