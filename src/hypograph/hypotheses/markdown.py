"""Hypotheses as Markdown, which also reads well in a terminal."""

import re
from typing import Any

from hypograph.hypotheses.ranking import KINDS, Hypothesis

_TITLES = {
    "bridge": "Bridges",
    "conflict": "Conflicts",
    "tradeoff": "Trade-offs",
    "loop": "Feedback loops",
}
_SIGNS = {1: "positive", -1: "negative", 0: "open"}
_MARKUP = re.compile(r"[\\`*\[\]]|<(?=\S)|(?<!\w)_|_(?!\w)")


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def to_markdown(hypotheses: list[Hypothesis]) -> str:
    lines = []
    for kind in KINDS:
        chosen = [hypothesis for hypothesis in hypotheses if hypothesis["kind"] == kind]
        lines += [f"## {_TITLES[kind]}", ""] if chosen else []
        for number, hypothesis in enumerate(chosen, 1):
            lines += [
                f"### {number}. {_text(hypothesis['statement'])}",
                "",
                _summary(hypothesis),
                "",
            ]
            for at, link in enumerate(hypothesis["chain"]):
                lines += _link_lines(link, at == hypothesis["weakest_link"])
            lines += ["", *_write_up_lines(hypothesis["write_up"])]
    return (
        "\n".join(lines) or "No hypotheses yet. They appear as traces share concepts: grow the run."
    )


def _summary(hypothesis: Hypothesis) -> str:
    parts = [f"Score {hypothesis['score']:.2f}.", f"Predicted sign: {_SIGNS[hypothesis['sign']]}."]
    if hypothesis["surprise"]:
        parts.append(
            f"Its ends lie {hypothesis['surprise']:.1f} deviations further apart than usual, and "
            "no trace holds both."
        )
    return " ".join(parts)


def _link_lines(link: dict[str, Any], weakest: bool) -> list[str]:
    evidence, traces = link["evidence"], link["traces"]
    notes = [
        f"trace{'s' * (len(traces) > 1)} "
        f"{', '.join(map(str, traces[:12]))}{', …' * (len(traces) > 12)}"
    ]
    notes += [evidence["status"]] * (evidence["status"] != "unchecked") + ["weakest link"] * weakest
    lines = [
        f"- **{_text(link['source'])}** {_text(link['relation'])} **{_text(link['target'])}** "
        f"({'; '.join(notes)})"
    ]
    if source := next((source for source in evidence["sentences"] if source["sentence"]), None):
        doubt = " (This seems to say otherwise.)" * (source["bearing"] == "disagrees")
        lines.append(f"  - Trace {source['trace']}: “{_text(source['sentence'])}”{doubt}")
    else:
        lines.append("  - Stated only in the trace's graph, with no sentence behind it.")
    return lines + [
        f"- {quote['verdict'].capitalize()} by {_text(quote['file'])}, page {quote['page']}: "
        f"“{_text(quote['quote'])}”"
        for quote in evidence["quotes"][:3]
    ]


def _write_up_lines(written: dict[str, str] | None) -> list[str]:
    if not written:
        return []
    if "failure" in written:
        return [f"The write-up was refused. {_text(written['failure'])}", ""]
    names = ("mechanism", "prediction", "vary", "measure")
    return [
        line for name in names for line in (f"**{name.capitalize()}:** {_text(written[name])}", "")
    ]
