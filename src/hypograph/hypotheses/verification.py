"""Checks a link against the user's papers.

A sentence counts only if it names both ends, and the entailment model and a reading of its word
order do not disagree on it. The model alone is fooled by reversed and merely co-mentioned pairs.
"""

import re
from typing import Any, Literal

from hypograph.papers.library import Library
from hypograph.trace.claims import find_mentions, read_claims, words_of
from hypograph.trace.relations import SIGN_VERBS
from hypograph.trace.render import capitalised

Verdict = Literal["supported", "contradicted"]
_SENTENCES_TRIED = 12
_SURE, _LIKELY = 0.9, 0.3
# A sentence that only wonders about a link says nothing for or against it.
_UNSETTLED = re.compile(
    r"(?i)\?|\b(?:whether|if\b|unclear|unknown|hypothesi[sz]|myth|contrary|claim|assum|believ|"
    r"suppos|speculat|thought|expected)"
)
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|neither|cannot|independent|unaffected)\b|n't")


def judge_sentence(sentence: str, cause: str, sign: int, effect: str) -> Verdict | None:
    named = {mention.label for mention in find_mentions(words_of(sentence), [cause, effect])}
    if len(named) < 2 or _UNSETTLED.search(sentence):
        return None
    from hypograph.models.entailment import load_entailment

    def entailed(first: str, way: int, second: str) -> float:
        # A sentence about less of the cause states the same link.
        less = f"Lower {first} leads to {'lower' if way > 0 else 'higher'} {second}."
        forms = [capitalised(f"{first} {SIGN_VERBS[way]} {second}.")] + [less] * abs(way)
        return max(load_entailment().probabilities(sentence, form)["entailment"] for form in forms)

    claims = read_claims(sentence, [cause, effect])
    if claim := next((claim for claim in claims if claim.cause == 0), None):
        if sign and claim.sign != sign and (claim.negated or not claim.sign):
            return None
        if claim.negated or claim.sign == -sign != 0:
            # "Does not increase" leaves open that it affects.
            settled = sign or not claim.sign
            return "contradicted" if settled and entailed(cause, sign, effect) < _SURE else None
        return "supported" if entailed(cause, claim.sign, effect) >= _LIKELY else None
    if claims or not sign or _NEGATION.search(sentence):
        return None
    rivals = (effect, sign, cause), (cause, -sign, effect)
    if entailed(cause, sign, effect) >= _SURE and all(
        entailed(*rival) < _LIKELY for rival in rivals
    ):
        return "supported"
    return None


def check_link(
    library: Library, cause: str, sign: int, effect: str
) -> tuple[str, list[dict[str, Any]]]:
    """The link's status and its quotes. One contradiction outweighs any support."""
    quotes = []
    for place in library.naming(
        cause, effect, f"{cause} {SIGN_VERBS[sign]} {effect}", _SENTENCES_TRIED
    ):
        file, page, text = library.sentences[place]
        if verdict := judge_sentence(text, cause, sign, effect):
            quotes.append({"verdict": verdict, "file": file, "page": page, "quote": text})
    quotes.sort(key=lambda quote: str(quote["verdict"]))
    return (str(quotes[0]["verdict"]) if quotes else "model-only"), quotes
