"""Shows a trace in the terminal while it is being written."""

import re
from collections import defaultdict

from hypograph.notices import console, printable
from hypograph.trace import Graph, parse
from hypograph.trace.parser import split_at_tag
from hypograph.trace.relations import meaning

_SIGN_STYLES = {1: "blue", -1: "dark_orange", 0: "dim"}
_MAX_DRAWN_DEPTH = 6


def link_tree(graph: Graph) -> list[tuple[str, str, str]]:
    """Lines of (branch, relation, concept) that follow each cause down to its effects."""
    effects = defaultdict(list)
    for source, relation, target in graph.labelled_edges():
        effects[source].append((relation, target))
    caused = {target for pairs in effects.values() for _, target in pairs}
    lines = []

    def follow(cause: str, indent: str, depth: int) -> None:
        pairs = effects.pop(cause, []) if depth < _MAX_DRAWN_DEPTH else []
        for place, (relation, target) in enumerate(pairs, 1):
            last = place == len(pairs)
            lines.append((indent + ("└─ " if last else "├─ "), relation, target))
            follow(target, indent + ("   " if last else "│  "), depth + 1)

    for cause in sorted(effects, key=lambda cause: cause in caused):
        if cause in effects:
            lines.append(("", "", cause))
            follow(cause, "", 0)
    return lines


class TraceView:
    """Call it with each piece of text, then `close` it."""

    def __init__(self, question: str) -> None:
        self._question = question
        self._screen = console(stderr=False)
        self._pieces: list[str] = []
        self._pending = self._spaces = ""
        self._heading: str | None = "Answer"
        self._hidden = self._drawn = False
        self._column = -1

    def __call__(self, piece: str) -> None:
        self._pieces.append(piece)
        self._pending += piece
        while found := split_at_tag(self._pending):
            text, name, closing, self._pending = found
            self._write(text)
            self._enter(name, closing)
        # Hold back an unfinished word, which may turn out to be a tag or to need a new line.
        held = re.search(r"<[^>]{0,14}$|\S{0,40}$", self._pending[-40:])
        cut = len(self._pending) - len(held[0] if held else "")
        self._write(self._pending[:cut])
        self._pending = self._pending[cut:]

    def close(self) -> None:
        self._write(self._pending)
        if self._column > 0:
            print()

    def _enter(self, name: str, closing: bool) -> None:
        self._hidden = name == "graph_json" and not closing
        if name == "think":
            self._heading = "Answer" if closing else "Thinking"
        elif not closing:
            self._heading = name.capitalize()
        elif name == "graph_json" and not self._drawn:
            self._drawn = True
            self._draw(parse("".join(self._pieces), self._question).graph)

    def _title(self, title: str) -> None:
        print("" if self._column < 0 else "\n" if self._column == 0 else "\n\n", end="")
        self._screen.print(title, style="bold")
        self._heading, self._spaces, self._column = None, "", 0

    def _write(self, text: str) -> None:
        for spaces, word in re.findall(r"(\s*)(\S*)", "" if self._hidden else printable(text)):
            self._spaces += spaces
            if not word:
                continue
            if self._heading:
                self._title(self._heading)
            if self._spaces == " " and self._column + len(word) >= min(self._screen.width, 100):
                self._spaces = "\n"
            shown, self._spaces = self._spaces + word, ""
            self._column = len(shown.rpartition("\n")[2]) + self._column * ("\n" not in shown)
            print(shown, end="", flush=True)

    def _draw(self, graph: Graph) -> None:
        from rich.text import Text

        if lines := link_tree(graph):
            self._title("Causal links")
        for branch, relation, concept in lines:
            arrow = f"{relation} → ".lstrip() if branch else ""
            style = _SIGN_STYLES[meaning(relation).sign]
            parts = (branch, "dim"), (printable(arrow), style), printable(concept)
            self._screen.print(Text.assemble(*parts))
