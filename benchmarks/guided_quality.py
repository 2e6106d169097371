"""Guided SmolLM2-1.7B on every seventh benchmark question: are the graphs sound?"""

import sys
import time

import networkx as nx
from common import LARGE, rows, write_rows

from hypograph import Settings
from hypograph.blocking import for_each, wait_for
from hypograph.reasoning import guided
from hypograph.reasoning.modes import open_reasoner
from hypograph.trace import read_strictly
from hypograph.trace.claims import content_stems, stems_of
from hypograph.trace.notation import is_symbol

questions = [row["question"] for row in rows("questions")[::7]]
traces = []


async def answer_all():
    async with open_reasoner(Settings(model=LARGE, concurrency=8, context=1536)) as reasoner:

        async def one(question):
            traces.append(await reasoner.answer(question))
            print(*map(" | ".join, traces[-1].graph.edges), "", sep="\n", flush=True)

        await for_each(questions, one, 8)


started = time.perf_counter()
wait_for(answer_all())
print(f"{len(traces)} traces in {time.perf_counter() - started:.0f} s")
if sys.argv[1:]:
    write_rows(sys.argv[1], [trace.to_dict() for trace in traces])

graphs = [graph for trace in traces if (graph := read_strictly(trace.raw_output).graph)]
prompts = stems_of(" ".join(v for k, v in vars(guided).items() if k.isupper() and type(v) is str))
labels = [node.id for graph in graphs for node in graph.nodes]
drawn = [nx.Graph([(s, t) for s, _, t in graph.edges]) for graph in graphs]
print("parse strictly:", len(graphs))
print(
    "undeclared ends:",
    sum(len(set(d) - {n.id for n in g.nodes}) for d, g in zip(drawn, graphs, strict=True)),
)
print("connected:", sum(len(graph) > 0 and nx.is_connected(graph) for graph in drawn))
print("nodes:", len(labels), "edges:", sum(len(graph.edges) for graph in graphs))
print("bare symbols:", [label for label in labels if is_symbol(label)])
print("words of the prompts:", [label for label in labels if content_stems(label) <= prompts])
