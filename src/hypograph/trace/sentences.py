"""Splits scientific prose into sentences."""

import re

# The mark comes before the look-behinds, so that the search can skip to it.
_END = re.compile(
    r"[.!?\n](?:(?<=\n)|(?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\bet al.)(?<!\bFig.)(?<!\bEq.)"
    r"(?<!\bcf.)(?<!\bapprox.)(?<!^\d.)(?<!^\d\d.)[\"”’)]?(?= +[^a-z ]| *$))",
    re.MULTILINE,
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    spans, start = [], 0
    for end in [*(found.end() for found in _END.finditer(text)), len(text)]:
        piece = text[start:end]
        if any(map(str.isalpha, piece)):
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def whole_sentences(text: str) -> str:
    """The text without the unfinished sentence at its end, if it has a finished one."""
    ends = [end for _, end in sentence_spans(text) if text[:end].rstrip('"”’)')[-1] in ".!?"]
    return text[: ends[-1]] if ends else text
