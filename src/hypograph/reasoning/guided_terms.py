"""The nodes of a guided trace: the terms that a model lists, and those that its sentences add."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hypograph.trace import Node
from hypograph.trace.claims import content_stems, stems_of
from hypograph.trace.notation import clean_label, is_symbol, readable
from hypograph.trace.relations import LESS, MORE, verb_sign
from hypograph.trace.sentences import sentences
from hypograph.trace.symbols import name_nodes, with_names

_MAX_WORDS = 5
# A node is a quantity. Which way it moves belongs on its edges.
_LEADING = re.compile(
    r"^(?:(?:the|an?|its|their|this|these|to|in|on|by|with|as|when|if|down|both|overall|further"
    rf"|significant|{'|'.join(sorted(MORE | LESS))}"
    r"|(?:increase|decrease|reduction|change|shift|presence|absence|lack|loss|risk|likelihood|choice"
    r"|development|formation|amount|degree|level|use|addition) (?:in|of)|resistance to|resist"
    r"|(?:\w+ )?\w+['’]s(?! modulus| ratio)) )+",
    re.IGNORECASE,
)
_JOINING = (
    "in|on|at|by|for|from|with|to|near|between|through|during|due|under|over|into|via|across|along"
    "|within|towards?|that|which|while|when|because|as|than|such|is|are|can|will|may|also|further"
    "|then|but|more|it|they|them|being|fails|increases?|reduces?|decreases?|affects?|causes?"
)
_PHRASE_END = re.compile(rf"[,;:]| (?:{_JOINING}|\w+ly(?<!assembly)(?<!supply))\b(?!-)")
# What is left of a clause, or of a phrase that was cut in the middle.
_NO_NOUN_PHRASE = re.compile(
    rf"(?i)(?<![\w-])(?:{_JOINING.replace('|to|', '|')}|the|and)(?![\w-])"
    r"|(?:^| )(?:\w+[^e]ed|\w+able|large|small|same|tougher|stronger|down)$"
)
_AUXILIARIES = ("can", "will", "may", "also", "further", "is", "are")
# Words that name no one thing, among them all the nouns of our own prompts.
_EMPTY = content_stems(
    "mechanism cause effect chain paragraph sentence explanation term name word quantity process "
    "property structure link law hypothesis question answer scientist factor variable system "
    "outcome result hidden increase decrease reduction change difference model json material "
    "combination ability this these other one presence need interaction size rate number"
)
# "X thickness" and "X" are one node in so small a graph.
_ATTRIBUTES = content_stems("thickness rate formation concentration content level amount degree")


def sentence_ends(text: str) -> Iterator[str]:
    """The subject and the objects of each clause that has a verb of cause."""
    text = re.sub(r"\s*\([^)]*\)|\*\*|(?m:^\s*(?:\d+[.)]|[-*]) )", "", text)
    for sentence in sentences(text):
        for clause in re.split(r", (?:while |whereas |but )?|; ", sentence.rstrip(".")):
            words = clause.split()
            if (at := _main_verb(words)) is None:
                continue
            for side in (words[:at], words[at + 1 :]):
                phrase = _PHRASE_END.split(_LEADING.sub("", " ".join(side)))[0]
                yield from re.split(" (?:and|or) ", phrase)


def _main_verb(words: list[str]) -> int | None:
    for at, word in enumerate(word.lower() for word in words):
        before = words[at - 1].lower() if at else ""
        noun = (
            before in ("the", "of", "a", "an") or "'" in before or words[at + 1 : at + 2] == ["of"]
        )
        finite = at and (word.endswith("s") or before in _AUXILIARIES or before.endswith("s"))
        if (
            verb_sign(word) is not None
            and not noun
            and (finite or (words[at] == word and word.endswith("ing") and not at))
        ):
            return at
    return None


def usable_terms(proposed: Iterable[object], prose: Sequence[str]) -> list[str]:
    """The distinct terms that name something, keeping to those in the prose if there are any."""
    written = [clean_label(entry).strip(" .") for entry in proposed if isinstance(entry, str)]
    terms: dict[frozenset[str], str] = {}
    for node in name_nodes([Node(text, text) for text in written if text], prose):
        if term := _tidy(node.label if is_symbol(node.id) else node.id):
            terms.setdefault(content_stems(term), term)

    def redundant(stems: frozenset[str]) -> bool:
        attribute = any(other < stems and stems - other <= _ATTRIBUTES for other in terms)
        head = content_stems(terms[stems].partition(" of ")[0])
        return len(stems) > 2 and (attribute or (1 < len(head) < len(stems) and head in terms))

    said = stems_of(" ".join(prose))
    distinct = {stems: term for stems, term in terms.items() if not redundant(stems)}
    grounded = [term for stems, term in distinct.items() if stems <= said]
    return grounded if len(grounded) > 1 else list(distinct.values())


def spelled_out(text: str, proposed: Iterable[object], question: str) -> str:
    """The text with names for the symbols that a listed term or the question defines."""
    symbols = [
        word
        for word in set(re.findall(r"\w+", text))
        if (is_symbol(word) and word.lower() != word) or not word.isascii()
    ]
    names = {
        node.id: node.label
        for node in name_nodes([Node(s, s) for s in sorted(symbols)], ["", question])
    }
    for entry in proposed:
        if (
            isinstance(entry, str)
            and (term := _tidy(entry))
            and (last := entry.split()[-1].strip("()")) in names
        ):
            names[last] = term if last not in term.split() else last
    return with_names(text, names)


def _tidy(entry: str) -> str | None:
    text = _LEADING.sub("", readable(re.sub(r"\s*\([^)]*\)", "", entry)))
    head, _, owner = text.partition(" of ")
    if owner := _LEADING.sub("", owner):
        vague = content_stems(owner) <= _EMPTY or " of " in owner or len(text.split()) > 6
        text = head if vague else f"{head} of {owner}"
    words = text.split()
    if len(words) > 2 and is_symbol(words[-1]) and not re.fullmatch(r"[IVX\d]+", words[-1]):
        words.pop()  # "voxel size v"
    term = re.sub(r"^[A-Z](?=[a-z]{2,}\b(?!'))", lambda found: found[0].lower(), " ".join(words))
    if not 0 < len(words) <= _MAX_WORDS or is_symbol(term) or _NO_NOUN_PHRASE.search(term):
        return None
    return None if content_stems(term) <= _EMPTY | _ATTRIBUTES else term
