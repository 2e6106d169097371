"""What a relation's wording says about sign and the direction of cause."""

import re
from functools import lru_cache
from typing import NamedTuple

from hypograph.trace.notation import split_words

SIGN_VERBS = {1: "increases", -1: "decreases", 0: "affects"}
# Words that say which way a quantity moves, and are no part of its name.
MORE = frozenset(
    "higher larger greater more stronger longer thicker faster deeper better high increased "
    "increasing enhanced improved elevated raising adding widening lengthening".split()
)
LESS = frozenset(
    "lower smaller less fewer weaker shorter thinner slower low reduced reducing decreased "
    "decreasing lowering removing slowing narrowing shortening".split()
)


class Meaning(NamedTuple):
    """`sign` is 1 (raises), -1 (lowers) or 0. If `backwards`, the target is the cause."""

    sign: int
    backwards: bool
    causal: bool


def _verbs(stems: str) -> re.Pattern[str]:
    return re.compile(
        rf"\b(?:{'|'.join(stems.split())})(?:e|es|s|ed|d|ing|y|ies|ied|ped|ted|led|ling|en)?\b"
    )


_RAISES = _verbs(
    "increas rais enhanc promot improv boost amplif strengthen accelerat enabl facilitat driv caus "
    "induc trigger produc generat creat lead result yield favor favour support activat stimulat "
    "elevat maximiz maximis contribut allow exacerbat worsen reinforc stabiliz stabilis initiat "
    "form provid upregulat extend expand augment intensif sustain maintain preserv nucleat seed "
    "catalyz catalys introduc feed aid higher positive positively proportional permit ensur add "
    "help giv"
)
_LOWERS = _verbs(
    "decreas reduc lower inhibit suppress limit prevent hinder imped weaken degrad diminish block "
    "constrain restrict slow disrupt mitigat counteract oppos minimiz minimis dampen damp impair "
    "eliminat resist deplet attenuat destabiliz destabilis compromis delay downregulat hamper "
    "undermin reliev penaliz remov arrest erod damag shorten retard stop negat offset alleviat "
    "dissipat consum destroy quench harm dilut avoid stifl"
)
_INVERSE = re.compile(r"\b(?:inverse(?:ly)?|negative(?:ly)?)\b")
_CHANGE_DOWN = re.compile(r"\b(?:reduction|decrease|loss|drop|decline) (?:in|of)$")
_UNSIGNED = _verbs(
    "affect influenc determin modulat control govern regulat mediat shap set alter chang impact "
    "dictat tun shift modif bias select guid dominat perturb"
)
_NEGATED = re.compile(r"\b(?:not|no|never|cannot|fails?|without|independent|unaffected)\b|n't")
_NEEDS = re.compile(
    r"\b(?:requires?|needs?|(?:results?|arises?|stems?|emerges?|forms?) from|due to)\b"
)
_FOLLOWS = re.compile(r"\b(?:increase|decrease|rise|fall|grow|drop)s? with\b")
_DEPENDS = re.compile(
    r"\b(?:depend(?:s|ent)? (?:up)?on|depends|relies|function of|sensitive to|derive[sd] from)\b"
)
_PASSIVE = re.compile(r"(?:ed|en|set) (?:\w+ly )?by$")
_ASSOCIATION = re.compile(r"correlat|associat|proportional|\brelate[sd]|∝")


@lru_cache(maxsize=1 << 14)
def meaning(relation: str) -> Meaning:
    text = " ".join(split_words(relation)).replace("_", " ").lower()
    if _NEGATED.search(text):
        return Meaning(0, False, False)
    if _NEEDS.search(text):
        return Meaning(1, True, True)
    if _FOLLOWS.search(text):
        falls = re.search("decrease|fall|drop|inverse", text)
        return Meaning(-1 if falls else 1, True, True)
    backwards = bool(_DEPENDS.search(text) or _PASSIVE.search(text) or "←" in text)
    sign = _sign(text)
    if _ASSOCIATION.search(text):
        return Meaning(sign, False, False)
    arrow = text in ("→", "->", "←", "⇒") or bool(re.search("[↑↓]|monotonic", text))
    causal = bool(sign or arrow or _UNSIGNED.search(text) or _DEPENDS.search(text))
    return Meaning(sign, backwards and causal, causal)


@lru_cache(maxsize=1 << 14)
def verb_sign(word: str) -> int | None:
    """The sign of one lower-case word as a verb of cause; None if it is no such verb."""
    patterns = ((_LOWERS, -1), (_RAISES, 1), (_UNSIGNED, 0))
    return next((sign for pattern, sign in patterns if pattern.fullmatch(word)), None)


def _sign(text: str) -> int:
    if arrows := re.findall("[↑↓]", text):
        # "↑ → ↓" reads "more of this, less of that"; "↑↓" reads "either way".
        mixed = len(set(arrows)) > 1 and not re.search("→|->", text)
        return 0 if mixed else (-1) ** arrows.count("↓")
    if "rise to" in text:
        return 1
    if text in ("+", "-", "−"):
        return 1 if text == "+" else -1
    if "monotonic" in text:
        return 0
    if _INVERSE.search(text) or _CHANGE_DOWN.search(text):
        return -1
    raises, lowers = _RAISES.search(text), _LOWERS.search(text)
    if raises and lowers:
        # "leads to reduced" lowers, while "increases then decreases" has no one sign.
        leads = re.match(r"lead|caus|result|induc|produc|yield", raises[0])
        return -1 if leads and not re.search(r"\b(?:and|or|then|but)\b|/", text) else 0
    return 1 if raises else -1 if lowers else 0
