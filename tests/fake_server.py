"""An OpenAI-compatible server on loopback, whose replies a test decides."""

import hashlib
import json
import random
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hypograph.trace import Edge, Graph, Node, render

QUALITIES = "crack grain fibre pore bond ion chain phase void layer film crystal".split()
QUANTITIES = "density size length mobility energy spacing strength curvature".split()
LABELS = [f"{quality} {quantity}" for quality in QUALITIES for quantity in QUANTITIES]


def trace_text(*edges, answer="So it follows."):
    labels = dict.fromkeys(end for source, _, target in edges for end in (source, target))
    phases = {
        "brainstorm": f"It may be a matter of {', '.join(labels)}.",
        "graph": "\n".join(" ".join(edge) + "." for edge in edges),
        "patterns": "More of one gives more of another.",
        "synthesis": "The chain explains the outcome.",
    }
    graph = Graph([Node(label, label) for label in labels], [Edge(*edge) for edge in edges])
    return render(phases, graph, answer)


def trace_for(question):
    """A trace that depends on the question alone."""
    chance = random.Random(hashlib.sha256(question.encode()).digest())
    ends = chance.sample(LABELS, 5)
    relations = chance.choices(["increases", "decreases"], k=4)
    return trace_text(*zip(ends, relations, ends[1:], strict=False))


def instance(schema, text):
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: instance(inner, text) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [instance(schema["items"], text)] * schema["minItems"]
    return text if schema["type"] == "string" else schema["maximum"] / 2


def schema_of(body):
    return body.get("response_format", {}).get("json_schema", {}).get("schema")


def default_reply(body):
    asked = body["messages"][-1]["content"]
    if schema := schema_of(body):
        mark = hashlib.sha256(asked.encode()).hexdigest()[:8]
        return json.dumps(instance(schema, f"Why does sample {mark} crack?"))
    return trace_for(asked)


@dataclass
class Answer:
    content: str | None = None
    fields: dict = field(default_factory=dict)
    finish: str | None = "stop"
    usage: tuple | None = (100, 50)
    status: int = 200
    raw: str | None = None
    headers: dict = field(default_factory=dict)


class FakeServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, reply=default_reply, delay=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.delay = reply, delay
        self.bodies, self.keys = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients that are killed or cancelled hang up."""

    def questions(self):
        return [body["messages"][-1]["content"] for body in self.bodies]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, status, text, kind="application/json", headers=()):
        self.send_response(status)
        data = text.encode()
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(data),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send(200, json.dumps({"data": [{"id": "fake"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        time.sleep(self.server.delay)
        answer = self.server.reply(body)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        if answer.raw is not None:
            return self.send(answer.status, answer.raw, headers=answer.headers)
        usage = answer.usage and dict(
            zip(("prompt_tokens", "completion_tokens"), answer.usage, strict=True)
        )
        message = answer.fields | {"content": answer.content}
        if not body.get("stream"):
            choice = {"message": message, "finish_reason": answer.finish}
            return self.send(200, json.dumps({"choices": [choice], "usage": usage}))
        chunks = [
            {"choices": [{"delta": {name: text[at : at + 7]}}]}
            for name, text in message.items()
            for at in range(0, len(text or ""), 7)
        ]
        if answer.finish:
            chunks += [{"choices": [{"delta": {}, "finish_reason": answer.finish}]}]
            chunks += [{"choices": [], "usage": usage}]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        self.send(200, events + "data: [DONE]\n\n" * bool(answer.finish), "text/event-stream")
