// The documents that Python makes: read from the page itself, or fetched when it is live.

export type Sign = -1 | 0 | 1;
export interface Link { source: string; relation: string; target: string; sign: Sign; traces: number[] }
export interface Quote { verdict: string; file: string; page: number; quote: string }
export interface ChainLink extends Link { evidence: { status: string; quotes: Quote[] } }
export interface Hypothesis {
  id: string; kind: string; statement: string; score: number; sign: Sign; surprise: number | null;
  chain: ChainLink[]; weakest_link: number;
  write_up: Record<string, string> | null; mark: { state: string; note: string } | null;
}
export interface Overview { title: string; traces: number; concepts: number; links: number; hypotheses: Hypothesis[] }
export interface Concept { id: string; label: string; aliases: string[]; born: number; community: number; x: number; y: number }
export interface GraphLink { source: number; relation: string; target: number; sign: Sign; traces: number[] }
export interface IdeaGraph { concepts: Concept[]; links: GraphLink[] }
export interface TraceRow { id: number; question: string; failure: string | null }
export interface TraceNode { id: string; label: string; concept: string; name: string; place: [number, number] | null }
export interface TraceEdge {
  source: string; relation: string; target: string; sign: Sign; backwards: boolean;
  phase: string | null; sentence: string | null;
}
export interface Trace extends TraceRow {
  parent: number | null; model: string | null; mode: string | null; answer: string; repairs: string[];
  phases: Record<string, string>; nodes: TraceNode[]; edges: TraceEdge[];
  passages: { file: string; page: number; text: string }[];
}
export interface Status {
  version: string; writing: boolean; asking: string | null; outcome: { trace?: number; error?: string } | null;
}

export const live = document.body.hasAttribute("data-live");
const token = new URLSearchParams(location.search).get("token") ?? "";
const loaded = new Map<string, Promise<unknown>>();
const parsed = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));

let lastChange: Promise<unknown> = Promise.resolve();

/** The server works on several requests at once, so each waits here for the changes before it. */
export function request<T>(name: string, fields?: Record<string, string>): Promise<T> {
  const answer = lastChange.then(() => send<T>(name, fields));
  if (fields) lastChange = answer.catch(() => {});
  return answer;
}

async function send<T>(name: string, fields?: Record<string, string>): Promise<T> {
  const options = { method: fields ? "POST" : "GET", headers: { "X-Token": token }, body: JSON.stringify(fields) };
  const response = await fetch(`/api/${name}`, options).catch(() => {
    throw new Error("The server has stopped. Start it again with: hypograph view RUN");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function embedded(name: string): Promise<unknown> {
  if (name !== "overview") await parsed;
  const block = document.getElementById(`data/${name}`);
  if (!block) throw new Error(`This report has no ${name.replace("/", " ")}.`);
  return JSON.parse(block.textContent!);
}

export function load<T>(name: string): Promise<T> {
  if (!loaded.has(name)) {
    loaded.set(name, live ? request(name) : embedded(name));
    loaded.get(name)!.catch(() => loaded.delete(name));
  }
  return loaded.get(name) as Promise<T>;
}

export const forget = (name?: string) => (name ? loaded.delete(name) : loaded.clear());
