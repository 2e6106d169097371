"""Real traces with fresh labels, for runs of any size. As a script, it serves them as a model."""

import hashlib
import json
import random
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from pathlib import Path

from common import real_traces

from hypograph import parse
from hypograph.trace import Edge, Graph, Node, render

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from fake_server import FakeServer


@cache
def material():
    traces = [
        t for row in real_traces() if not (t := parse(row["raw_output"], row["question"])).failure
    ]
    labels = [node.label for trace in traces for node in trace.graph.nodes]
    return traces, sorted({word for label in labels for word in re.findall("[a-z]{4,}", label)})


def trace_about(question):
    """Depends on the question alone. About 7.5 of its concepts are new, as in the paper's runs,
    and the rest are shared by a heavy-tailed law, which makes hubs."""
    traces, words = material()
    chance = random.Random(hashlib.sha256(question.encode()).digest())
    model, labels = chance.choice(traces), {}
    for node in model.graph.nodes:
        shared = chance.random() < 0.45
        source = random.Random(int(3 * 3000 ** chance.random())) if shared else chance
        labels[node.id] = " ".join(source.sample(words, 2 if shared else 3))
    edges = [Edge(labels[s], relation, labels[t]) for s, relation, t in model.graph.edges]
    graph = Graph([Node(label, label) for label in dict.fromkeys(labels.values())], edges)
    prose = "; ".join(map(" ".join, edges))
    return render(model.phases | {"graph": prose}, graph, model.answer)


def trace_rows(count):
    return [{"question": f"Why {n}?", "raw_output": trace_about(str(n))} for n in range(count)]


@contextmanager
def model_server(kind, delay=0):
    """The address of a model in a process of its own: `real` traces in turn, or `synthetic`
    ones."""
    with subprocess.Popen(
        [sys.executable, __file__, kind, str(delay)], stdout=subprocess.PIPE
    ) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


if __name__ == "__main__":
    real = cycle(row["raw_output"] for row in real_traces())

    def reply(body):
        server.bodies.clear()
        asked = body["messages"][-1]["content"]
        if "Latest answer" in asked:
            return f"What of case {hashlib.sha256(json.dumps(body).encode()).hexdigest()[:9]}?"
        return next(real) if sys.argv[1] == "real" else trace_about(asked)

    material()
    server = FakeServer(reply, float(sys.argv[2]))
    print(server.url, flush=True)
    threading.Event().wait()
