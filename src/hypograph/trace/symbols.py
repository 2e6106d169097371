"""Gives each node the name that its own trace defines for it: `T` becomes "throughput"."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from hypograph.trace.notation import (
    GREEK,
    is_formula,
    is_symbol,
    plain_spelling,
    readable,
    split_words,
    without_latex,
)
from hypograph.trace.schema import Node

# Definitions come early, and a bound keeps the cost of a runaway reply flat.
MAX_PROSE_CHARACTERS = 40_000
_MAX_NAME_WORDS = 7
# The question's place among the texts.
_QUESTION = 1
# How the name of a quantity ends.
_QUANTITY = re.compile(
    r"(?i)(?:ness|ity|ion|ance|ence|ency|ure|th|ght|ment|meter|ius|lus|ing|io|ergy|ent|size|time|rate"
    r"|mass|speed|stress|strain|area|volume|number|angle|force|load|factor|charge|field|index)s?$"
)
_PARENTHESIS = re.compile(r"\(((?:[^()\n]|\([^()\n]{0,20}\)){1,200})\)")
_LISTED = re.compile(
    r"(?:^|[\n,;:.(]|\band\b|\b[Ww]here\b|\b[Ll]et\b)[ *•-]{0,4}([^\s,;:()=]{1,16})"
    r"(?: ?[:=] ?| [-–—] | (?:is|be|denotes?|represents?|stands for) )(?=([^\n,;.()]{3,80}))"
)
_CLAUSE_BREAK = re.compile(r"[,;:()\n→←↔⇒↑↓=—]|[.?!] |->| - |^[-•] ")
_NOT_A_NAME = re.compile(r"[→←↔⇒↑↓=<>≈∝≥≤~+*^%√]|^\W*\d+(?:\W|$)|\be\.g|\bi\.e")
_MINOR_WORDS = frozenset("of the and to in per for at on a an".split())
_GRAMMAR = frozenset(
    "the a an and or but is are was were be been has have had with without by via from as into "
    "that which where when while whereas if because than then thus like such its their this these "
    "those both each also not can may will would should could must does do due under through "
    "during between include includes including involve involves vs versus using".split()
)
_COMPARATIVES = frozenset(
    "higher lower larger smaller more less greater longer shorter faster slower increasing "
    "decreasing increased decreased reduced reducing".split()
)
_VERBS = re.compile(
    r"(?:increase|decrease|reduce|enhance|cause|affect|determine|enable|drive|lead|promote|limit"
    r"|control|influence|lower|raise|modulate|govern|depend|improve|induce|trigger|set|inhibit"
    r"|require|predict|dominate|favor|allow|mediate|suppress|amplifie|constrain|yield)s"
)


def name_nodes(nodes: Sequence[Node], prose: Sequence[str]) -> list[Node]:
    """`prose` is the graph phase, the question, and then any texts that are trusted less."""
    glossary = _Glossary(prose, {_key(node.label) for node in nodes})
    named, taken = [], set()
    for node in nodes:
        name, symbol = _split_definition(node.label)
        if " " not in name and (is_symbol(name) or len(name) <= 3):
            defined = glossary.name_of(name)
            # Two symbols are two things, even if the trace gives both one description.
            repeated = defined and defined.lower() in taken
            name = f"{readable(defined or '')} ({name})" if repeated else defined or name
            taken.add(name.lower())
        else:
            name = glossary.expand(name)
        label = glossary.uncapitalised(readable(name))
        aliases = dict.fromkeys(text for text in (symbol, node.label) if text and text != label)
        named.append(Node(node.id, label, tuple(aliases)))
    return named


def with_names(text: str, names: Mapping[str, str]) -> str:
    """The text with each symbol's name in its place."""
    names = {symbol: name for symbol, name in names.items() if symbol != name}
    if not names:
        return text
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(rf" \((?:{either})\)", "", text)

    def name(found: re.Match[str]) -> str:
        label, before = names[found[0]], text[max(0, found.start() - 60) : found.start()]
        article = found[0] in ("a", "A", "I") and re.match(r" [a-z]", text[found.end() :][:2])
        if before.lower().endswith(f"{label.lower()} "):
            return ""
        return found[0] if article else label

    return re.sub(r" (?=[ ,.;])", "", re.sub(rf"(?<![\w'-])(?:{either})(?![\w'-])", name, text))


def _split_definition(label: str) -> tuple[str, str]:
    """A label may define itself: "Throughput (T)" or "T (throughput)"."""
    if found := re.fullmatch(r"([^()]+) \(([^()]+)\)", label):
        for name, symbol in (found.groups(), found.groups()[::-1]):
            # In "doping (B)" or "pH (low)" the bracket qualifies the name and must stay.
            qualifies = len(symbol) > 1 and is_formula(symbol) and not symbol.isupper()
            qualifies |= bool(re.fullmatch(r"[IVX]{2,}|[\d.]+\w*", symbol))
            if is_symbol(symbol) and not is_symbol(name) and len(name) > 4 and not qualifies:
                return name, symbol
    return label, ""


@lru_cache(maxsize=1 << 12)
def _key(symbol: str) -> str:
    """One spelling for σ_y, σy and sigma_y."""
    head, _, rest = plain_spelling(symbol).partition("_")
    letter = GREEK.get(head.lower(), head)
    return re.sub(
        r"[\s_`^]", "", (letter.upper() if head.istitle() and letter != head else letter) + rest
    )


def _initials(words: Sequence[str]) -> str:
    parts = [part for word in words for part in re.split("[-/]", word) if part]
    return "".join(part[0].lower() for part in parts if part.lower() not in _MINOR_WORDS)


def _abbreviates(symbol: str, words: Sequence[str]) -> bool:
    """Whether the symbol's letters occur in order in the words, starting with the first."""
    letters = re.sub(r"[^a-z]", "", symbol.removesuffix("s").lower())
    text = " ".join(words).lower()
    if len(letters) > 1 and set(letters) <= set(_initials(words)):
        return True
    remaining = iter(text)
    return bool(letters) and text[:1] == letters[0] and all(c in remaining for c in letters)


def _is_acronym(symbol: str) -> bool:
    capitals = len(re.findall("[A-Z]", symbol))
    named = capitals > 1 or re.fullmatch(r"[A-Z](?:[a-z]?\d\d+|\w+\d\w*|\d[a-z])", symbol)
    return bool(named) and "_" not in symbol


def _has_initial(symbol: str, words: Sequence[str]) -> bool:
    return any(letter in _initials(words) for letter in re.findall("[a-z]", symbol.lower())[:2])


class _Glossary:
    def __init__(self, prose: Sequence[str], node_keys: set[str]) -> None:
        self._prose = prose
        self._node_keys = node_keys
        self._definitions: dict[int, dict[str, list[tuple[str, bool]]]] = {}

    @cached_property
    def _texts(self) -> list[str]:
        texts = (without_latex(text[:MAX_PROSE_CHARACTERS]) for text in self._prose)
        return [text.replace("**", "").replace("`", "") for text in texts]

    @cached_property
    def _entities(self) -> list[list[str]]:
        """The items of the list of entities with which the graph phase usually opens."""
        listing = re.split(r"(?i)(?:directed |causal )?relation|→", self._texts[0], maxsplit=1)[0]
        items = _CLAUSE_BREAK.split(re.sub(r"\([^()]*\)", "", listing))
        words = (item.strip(" .").split() for item in items)
        return [item for item in words if 0 < len(item) <= _MAX_NAME_WORDS][:200]

    def uncapitalised(self, label: str) -> str:
        """A capital stays if the prose never drops it, as with the name of a person."""
        first = re.match(r"[A-Z][a-z]{2,}\b", label)
        if first and any(first[0].lower() in text for text in self._texts):
            return label[0].lower() + label[1:]
        return label

    def name_of(self, symbol: str) -> str | None:
        if name := self._defined(symbol, 0) or self._listed_with(symbol):
            return name
        if len(symbol) > 1 and (name := self._by_initials(symbol)):
            return name
        for index in range(1, len(self._texts)):
            if name := self._defined(symbol, index):
                return name
            if index == _QUESTION + 1 and (name := self._beside(symbol)):
                return name
        return self._by_initials(symbol) or self._composed(symbol)

    def _beside(self, symbol: str) -> str | None:
        """A name in the question with its symbol after it: "with platelet thickness h, and"."""
        if _is_acronym(symbol):
            return None
        ending = rf" {re.escape(symbol)}(?=[,;.)]| (?:and|is|of|at|to|in|[=≈]) )"
        for found in islice(re.finditer(ending, text := self._texts[_QUESTION]), 5):
            words = self._name_before(
                "", text[max(0, found.start() - 120) : found.start()], _QUESTION
            )[-3:]
            if "of" in words or any(word.endswith("ing") for word in words[-1:] if len(words) > 2):
                continue
            if words and _QUANTITY.search(words[-1]) and self._is_name(words, symbol):
                return " ".join(words)
        return None

    def expand(self, label: str) -> str:
        """Spell out the defined abbreviations in a longer label: "CNT alignment"."""
        words = list(split_words(label))
        for place, word in enumerate(words):
            if re.fullmatch(r"[A-Z]{2,6}s?", word):
                names = (self._defined(word, index) for index in range(min(3, len(self._texts))))
                name = next(filter(None, names), "")
                others = {other.lower() for other in words}
                if _abbreviates(word, name.split()) and others.isdisjoint(name.lower().split()):
                    words[place] = readable(name)
                    label = " ".join(readable(word) for word in words)
        return label

    def _defined(self, symbol: str, index: int) -> str | None:
        if index not in self._definitions:
            self._definitions[index] = defaultdict(list)
            for defined, text, precedes in _candidates(self._texts[index]):
                self._definitions[index][_key(defined)].append((text, precedes))
        found = self._definitions[index]
        candidates = found.get(_key(symbol)) or found.get(_key(symbol) + "s", [])
        for text, precedes in candidates[:20]:
            words = self._name_before(symbol, text, index) if precedes else _name_after(text)
            # Beside an acronym or a gene's name, a bracket may describe it and not spell it out.
            listed = precedes and index == 0 and _has_initial(symbol, words)
            if _is_acronym(symbol) and not listed and not _abbreviates(symbol, words):
                continue
            # Outside the graph phase and the question, brackets often hold asides.
            fitting = _has_initial(symbol, words) or (words and _QUANTITY.search(words[-1]))
            if index not in (0, _QUESTION) and symbol[0].isascii() and not fitting:
                continue
            if self._is_name(words, symbol):
                return " ".join(words)
        return None

    def _name_before(self, symbol: str, text: str, index: int) -> list[str]:
        words = _CLAUSE_BREAK.split(text)[-1].split()[-12:]
        if index == 0 and all(w[0].isupper() or w in _MINOR_WORDS or w == "vs" for w in words):
            return words[1:] if words[:1] in (["and"], ["The"]) else words
        letters = re.sub("[^a-z]", "", symbol.lower())
        for start in range(len(words) - 1, -1, -1):
            if len(letters) > 1 and _initials(words[start:]) == letters:
                return words[start:]
        for start in range(len(words) - 1, max(len(words) - len(letters), 0) - 1, -1):
            if len(letters) > 2 and symbol[:2].isupper() and _abbreviates(symbol, words[start:]):
                return words[start:]
        for start in range(len(words) - 1, -1, -1):
            word = words[start].lower()
            in_sentence = index > 0 and word in ("on", "for", "in", "to", "at")
            if word in _GRAMMAR or word in _COMPARATIVES or _VERBS.fullmatch(word) or in_sentence:
                words = words[start + 1 :]
                break
        return words[1:] if words[:1] == ["of"] else words

    def _is_name(self, words: Sequence[str], symbol: str) -> bool:
        text = " ".join(words)
        if not 0 < len(words) <= _MAX_NAME_WORDS or _NOT_A_NAME.search(text) or is_symbol(text):
            return False
        lowered = [word.lower() for word in words]
        if lowered[0] in _COMPARATIVES or any(_VERBS.fullmatch(word) for word in lowered[:-1]):
            return False
        if lowered[0] in _GRAMMAR | _MINOR_WORDS or text.lower() in ("high", "low", "fixed"):
            return False
        comment = len(words) > 1 and (
            lowered[-1] in _GRAMMAR
            or lowered[1] in ("by", "across")
            or (re.fullmatch(r"[a-z]+[^suia']s|enabling|enforce", words[0]) and lowered[1] != "of")
        )
        return not comment and symbol not in words and bool(re.search(r"[^\W\d_]{3}", text))

    def _listed_with(self, symbol: str) -> str | None:
        """An entity that ends in its symbol: "Rewiring Parameter p"."""
        for *words, last in self._entities:
            if _key(last) == _key(symbol) and self._is_name(words, symbol):
                # "Polymer A" and "Mode I" are names in themselves.
                whole = len(words) == 1 and re.fullmatch("[ABC]|I+", last)
                return " ".join([*words, last] if whole else words)
        return None

    def _by_initials(self, symbol: str) -> str | None:
        """The one listed entity that these letters could stand for, and that is no node itself."""
        matches = {
            " ".join(words)
            for words in self._entities
            if _initials(split_words(" ".join(words))) == symbol.lower()
            and _key("".join(words)) not in self._node_keys
            and self._is_name(words, symbol)
            and words[-1].lower() != "entities"
        }
        taken = {
            " ".join(_CLAUSE_BREAK.split(text)[-1].split()) if precedes else text
            for key, candidates in self._definitions[0].items()
            if is_symbol(key)
            for text, precedes in candidates
        }
        free = matches - taken
        return free.pop() if len(free) == 1 and symbol.isupper() else None

    def _composed(self, symbol: str) -> str | None:
        """`T_large` and `T/S` have names, once `T` and `S` do."""
        if len(sides := symbol.split("/")) == 2:
            names = [self._defined(side.strip(), 0) for side in sides]
            return " / ".join(readable(name or "") for name in names) if all(names) else None
        head, _, subscript = symbol.partition("_")
        qualifier = self._defined(subscript, 0) or subscript.replace("_", " ")
        if (len(qualifier) < 3 and not qualifier.isdigit()) or not (name := self._defined(head, 0)):
            return None
        return f"{readable(name)} ({readable(qualifier)})"


def _candidates(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each (symbol, text that may name it, whether that text comes before it)."""
    for found in _PARENTHESIS.finditer(text):
        before = text[max(0, found.start() - 120) : found.start()]
        first, *rest = (part.strip() for part in re.split(r"[,;:=≈]", found[1]))
        listed = "," in found[1] and all(map(is_symbol, rest))
        # "Membrane (R, h, E)" lists properties of the membrane, and defines none of them.
        if 0 < len(first) <= 16 and not listed:
            yield first, before, True
        if len(rest) == 1 and not is_symbol(first) and "," in found[1] and is_symbol(rest[0]):
            yield rest[0], before, True
        *lead, last = before.split() or [""]
        # After an arrow or a verb, the bracket comments on the link: "A → B (weak effect)".
        opens_item = not lead or lead[-1][-1] in ",;:.-•" or lead[-1] in _GRAMMAR
        if (opens_item and lead[-1:] != ["->"]) or before.rstrip(" ").endswith("\n" + last):
            yield last, found[1], False
    for found in _LISTED.finditer(text):
        yield found[1], found[2], False


def _name_after(text: str) -> list[str]:
    words = re.split(r"[,;:(]", text)[0].split()
    words = words[1:] if words[:1] in (["the"], ["a"], ["an"]) else words
    clause = ("and", "which", "that", "while", "where", "is", "are")
    return words[: next((at for at, word in enumerate(words) if word in clause), None)]
