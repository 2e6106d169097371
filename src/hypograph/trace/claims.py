"""Reads which causal links a sentence states between known concepts.

It follows word order and a few joints of English ("which", "and", "by", "due to"), and it
stays silent where it cannot follow them. A sentence that only mentions two concepts states nothing.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import Stemmer

from hypograph.trace.notation import plain_spelling
from hypograph.trace.relations import LESS, MORE, verb_sign

_WORD = re.compile(r"[^\W_]+|[,;:]")
_FILLER = frozenset(
    "the a an of in its their this these that to is are be been was were can may will also further "
    "overall both significantly directly greatly strongly turn then it them s at on has have "
    "degree amount level number rate presence formation risk likelihood development down".split()
)
_UP = MORE | {"increase", "rise", "large"}
_DOWN = LESS | frozenset(
    "reduction decrease drop small poor loss lack absence limited insufficient resist resistance "
    "resistant suppression".split()
)
_DECAY = frozenset("corrosion degradation deterioration breakdown weakening depletion".split())
_NEGATIONS = frozenset("not no never cannot neither nor without t fail fails failed hardly".split())
_NEW_CLAUSE = frozenset("; : while whereas but although however because when if whether".split())
_BACKWARDS = re.compile(
    r"\b(?:due to|owing to|because of|attributed to|(?:result|arise|stem)\w* from|depend\w* \w* ?on"
    r"|(\w+ed|driven|set) (?:\w+ly )?by|((?:in|de)crease[sd]?|rises?|falls?|drops?|grows?) "
    r"(?:\w+ly )?(?:with|as|when))\b"
)
_PRODUCES = re.compile("lead|caus|result|induc|produc|yield|creat|trigger|generat|form|contribut")
_CIRCUMSTANCES = frozenset("after before during under upon following in at on over near".split())
_TAKES_PREPOSITION = re.compile("result|impact|influenc|help|aid")
_RISES = (
    "(?:increase|rise|grow|improve|accumulate|accelerate|occur|form)s?"
    "|(?:is|are) (?:increased|raised|improved|added|used|present|high)"
)
_FALLS = (
    "(?:decrease|fall|drop|decline|reduce|weaken|degrade|deteriorate)s?|(?:break|slow)s? down"
    "|(?:is|are) (?:decreased|reduced|lowered|minimized|removed|low)"
)
# A symbol, a short phrase or an adverb may stand between a name and its verb, which has no object.
_MOVE = re.compile(
    r"(?:(?:of|in)(?: (?!not |no )\w+){1,3}? |\w\w? )?(?:(?:also|will|then|further|rate|level) )*"
    rf"(?:{_RISES}|(?P<down>{_FALLS}))"
    r"(?=$| [,;]| (?:and|as|at|because|by|due|from|in|over|to|with|\w+ly)\b)"
)
_MAX_WORDS = 150


class Claim(NamedTuple):
    """`cause` and `effect` index the labels."""

    cause: int
    effect: int
    sign: int
    negated: bool


class Mention(NamedTuple):
    start: int
    end: int
    label: int


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain_spelling(text).lower())


def stems_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, words_of(text)))


@lru_cache(maxsize=1 << 14)
def content_stems(text: str) -> frozenset[str]:
    words = [word for word in words_of(text) if word not in ",;:"]
    return frozenset(map(_stem, [w for w in words if w not in ("the", "of", "s")] or words))


def find_mentions(words: Sequence[str], labels: Sequence[str]) -> list[Mention]:
    """Each place where all of a label's words stand together, in any order. Longest first."""
    stems = [_stem(word) for word in words]
    found = []
    for number, label in enumerate(labels):
        wanted = content_stems(label)
        for start in (at for at, stem in enumerate(stems) if stem in wanted):
            missing, strangers = set(wanted), 0
            for end in range(start, min(len(words), start + len(wanted) + 5)):
                if stems[end] in missing:
                    missing.remove(stems[end])
                elif words[end] not in _FILLER:
                    strangers += 1 if verb_sign(words[end]) is None and words[end].isalnum() else 2
                if strangers > 1:
                    break
                if not missing:
                    # In "resistance to cracking", the concept is the cracking.
                    if end == start and words[end : end + 2] == ["resistance", "to"]:
                        break
                    found.append((-len(wanted), end - start, Mention(start, end + 1, number)))
                    break
    mentions: list[Mention] = []
    for *_, mention in sorted(found):
        if all(mention.end <= other.start or other.end <= mention.start for other in mentions):
            mentions.append(mention)
    return sorted(mentions)


def read_claims(sentence: str, labels: Sequence[str]) -> list[Claim]:
    words = words_of(sentence)[:_MAX_WORDS]
    mentions = find_mentions(words, labels)
    if len(mentions) < 2 or "?" in sentence:
        return []
    lead = words[: mentions[0].start]
    doubted = not _NEGATIONS.isdisjoint(lead)
    if "whether" in lead:
        return []
    if together := _moving_together(words, mentions):
        return [claim._replace(negated=doubted) for claim in together]
    # Each (label, the way that it moves).
    subjects = latest = [(mentions[0].label, _movement(lead))]
    joint: _Joint | None = None
    claims: list[Claim] = []
    for previous, mention in pairwise(mentions):
        gap = words[previous.end : mention.start]
        moved = (mention.label, _movement(gap))
        content = [w for w in gap if w not in _FILLER and w not in _UP and w not in _DOWN]
        if content and set(content) <= {"and", ",", "or"} and not _is_verb(gap[-1:]):
            if joint is None:
                subjects = latest = [*subjects, moved]
                continue
        elif joint is None and gap[:1] in (["by"], ["and"]):
            return claims  # "... raises A and lowers B", with a subject that is no concept.
        elif (found := _joint(gap)) is not None:
            if found.relative:
                subjects = latest
            joint = found
            # "causes the matrix to break down"
            falls = re.match(rf"to (?:{_FALLS})\b", " ".join(words[mention.end : mention.end + 3]))
            moved = (mention.label, -found.movement if falls and found.produces else found.movement)
        else:
            if (
                not _NEW_CLAUSE.isdisjoint(gap)
                or {",", "and"} & {*gap}
                or (joint is None and len(content) > 3)
            ):
                subjects, latest, joint = [moved], [moved], None
            continue
        for label, movement in subjects:
            ends = (mention.label, label) if joint.backwards else (label, mention.label)
            sign = joint.sign * movement * moved[1]
            if ends[0] != ends[1]:
                claims.append(Claim(*ends, sign, joint.negated or doubted))
        if joint.produces or joint.backwards:
            latest = [moved]
        else:
            latest = [(mention.label, joint.sign * moved[1] or 1)]
    return claims


def _moving_together(words: list[str], mentions: list[Mention]) -> list[Claim]:
    """ "As A and B decrease, C increases"."""
    if {"as", "when", "if"}.isdisjoint(words[: mentions[0].start]):
        return []
    sides: list[list[tuple[int, int]]] = []
    subjects: list[tuple[int, int]] = []
    read = 0
    for mention in mentions:
        before, after = words[read : mention.start], words[mention.end : mention.end + 9]
        if len(sides) == 2 or (read and len(set(before) - _FILLER) > 2):
            break
        subjects.append((mention.label, _movement(before)))
        read = mention.end
        if found := _MOVE.match(" ".join(after)):
            sides.append([(label, way * (-1 if found["down"] else 1)) for label, way in subjects])
            subjects, read = [], read + len(found[0].split())
        elif after[:1] not in (["and"], ["or"]):
            break
    pairs = product(*sides) if len(sides) == 2 else ()
    return [Claim(a, b, first * second, False) for (a, first), (b, second) in pairs if a != b]


class _Joint(NamedTuple):
    """What the words between two mentions say. `relative` makes the nearer one the cause."""

    sign: int
    movement: int
    backwards: bool
    relative: bool
    negated: bool
    produces: bool


def _is_verb(words: Sequence[str]) -> bool:
    return any(verb_sign(word) is not None and word.endswith(("s", "ing")) for word in words)


def _movement(before: Sequence[str]) -> int:
    """-1 if the words just before a mention speak of less of it."""
    movement = 1
    for following, word in pairwise(["", *reversed(before[-5:])]):
        if word in _DOWN or (word in _DECAY and following == "of"):
            movement = -movement
        elif word not in _FILLER and word not in _UP:
            break
    return movement


def _joint(gap: list[str]) -> _Joint | None:
    negated = not _NEGATIONS.isdisjoint(gap)
    text = " ".join(gap)
    if (found := _BACKWARDS.search(text)) and _is_short(rest := text[found.end() :].split()):
        verb = found[1] or found[2]
        falls = verb and re.match("fall|drop", verb)
        sign = 0 if "depend" in found[0] else -1 if falls else verb_sign(verb or "cause")
        if found[2] and sign is None:
            sign = 1
        before = text[: found.start()].split()
        if sign is None or "," in before or len(before) > 5:
            return None
        sign *= -1 if _DOWN.intersection(before) else 1
        return _Joint(sign, _movement(rest), True, False, negated, not verb or "caus" in verb)

    # "leads to increased X" has one verb; "increased" there says how X moves.
    verbs = [
        at
        for at, word in enumerate(gap)
        if verb_sign(word) is not None
        and word not in ("higher", "positive")
        and not _describes(gap, at)
    ]
    if not verbs or not _NEW_CLAUSE.isdisjoint(gap) or not _is_short(gap[verbs[-1] + 1 :]):
        return None
    last = verbs[-1]
    # In "A rose after B", B is no object.
    if _CIRCUMSTANCES.intersection(gap[last + 1 : last + 2]) and not _TAKES_PREPOSITION.match(
        gap[last]
    ):
        return None
    before = gap[:last]
    # Neither "dendrite inhibiting additive" nor "keeps it from causing" says what it seems to.
    if gap[last].endswith("ing") and (len(gap) == 1 or "from" in before):
        return None
    if len([word for word in before if word not in _FILLER]) > 7:
        return None
    either_way = before[-1:] == ["or"] and verb_sign(gap[last]) != verb_sign(gap[verbs[0]])
    sign = 0 if either_way else verb_sign(gap[last]) or 0
    produces = bool(_PRODUCES.match(gap[last]))
    participle = gap[last].endswith("ing") and "by" not in before[-2:]
    carried = "which" in before or (participle and not produces)
    # "A raises something, which lowers B" passes the first sign on.
    if len(verbs) > 1 and carried and "and" not in gap[verbs[-2] : last]:
        sign *= verb_sign(gap[verbs[-2]]) or 0
    first = gap[: verbs[0]]
    relative = "which" in first or "that" in first or "thereby" in first
    relative |= first[-1:] == [","] and gap[verbs[0]].endswith("ing")
    return _Joint(sign, _movement(gap[last + 1 :]), False, relative, negated, produces)


def _describes(gap: list[str], at: int) -> bool:
    """Whether a word like "increased" is an adjective or noun here, and no verb."""
    if at and gap[at - 1] == "of" and gap[at].endswith("ed"):
        return True
    if not at or gap[at] not in _UP | _DOWN:
        return False
    if gap[at] in ("increase", "decrease"):
        return gap[at + 1 : at + 2] in (["in"], ["of"])
    if gap[at].endswith("ing"):
        return gap[at - 1] in ("with", "to", "of", "the")
    before = gap[at - 1]
    return before in "to in a an the with of and , for at".split() or verb_sign(before) is not None


def _is_short(words: Sequence[str]) -> bool:
    """Whether the mention that follows is the object, and not part of some longer phrase."""
    others = [word for word in words if word not in _FILLER and word not in _UP | _DOWN]
    apart = {"and", ",", "with", "for", "by", "from", "than", "as", "fact"}.intersection(others)
    tucked_in = others and {"in", "at", "on"}.intersection(words[words.index(others[0]) :])
    return len(others) <= 1 and not apart and not tucked_in
