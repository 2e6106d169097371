"""Reduces a label to what matters in it, and decides whether two labels differ in anything."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from hypograph.trace.notation import GREEK, is_formula, is_symbol, plain_spelling, split_words

# A plus or minus sign counts after a charge or before a number, and is a hyphen elsewhere.
_TOKEN = re.compile(
    r"(?<![\w)])-?\d[\d.]*\w*|\w+(?:\.\d\w*)*(?:[+]+|-(?!\w))?|(?<=\b\w)'+|[^\w\s,()\"“”:.'-]"
)
_SPELLINGS = [
    (re.compile(british), american)
    for british, american in {
        r"(?<=\w{3}[iy])s(?=ation|ability|able$|e[dr]?$|ing$)": "z",
        r"(?<=\w{3})our(?=$|al$|able$|ed$|ing$|i[sz]|less$|hood$)": "or",
        r"(?<=\w[bt])re$": "er",
        r"(?<=\w{3}[ae])ll(?=ing$|e[dr]$)": "l",
        r"(?<=\w{3})ogue$": "og",
        r"(?<=[hmnl])ae(?=m|o|s)|^oe|(?<=[fm])oe(?=t|b)": "e",
        "sulph": "sulf",
        "mould": "mold",
        "aluminium": "aluminum",
        "^ageing": "aging",
        "^grey": "gray",
        "disc$": "disk",
        "artefact": "artifact",
        "(?<=defen|licen)ce": "se",
    }.items()
]
_CLIPPINGS = {
    "temp": "temperature",
    "conc": "concentration",
    "freq": "frequency",
    "coeff": "coefficient",
    "config": "configuration",
    "param": "parameter",
    "prob": "probability",
    "avg": "average",
    "max": "maximum",
    "min": "minimum",
    "vol": "volume",
    "wt": "weight",
    "vs": "versus",
    "&": "and",
}
_FUNCTION_WORDS = frozenset("of to in on at by up or the an and for per from".split())
_ABSTRACT_NOUN = re.compile(r"(?:ance|ence|ity|response|change|variation|increase|decrease)$")
_ADJECTIVE = re.compile(r"\w{3,}(?:al|ic|ive|ar|ous|ile)$")
_NOT_ADJECTIVES = re.compile(r"(?:metal|crystal|material|signal|ceramic|shear|mineral|profile)$")
_DESIGNATORS = frozenset("type mode class grade stage phase group".split())
_ENDING = re.compile(r"(?:ically|ical|ial|ular|ule|ium|um|al|ic|ar|ing|e|y|a)$")
_PREFIXES = frozenset("co de re bi di un up".split())
_OPPOSING_PREFIX = re.compile(
    r"^(?:non|un|inter|intra|in|ir|im|anti|an|dis|de|hyper|hypo|micro|macro|nano|pre|post|ex)"
)
_POLES = frozenset(
    "high low higher lower large small long short fast slow increased decreased reduced positive "
    "negative strong weak non maximum minimum single multi local global early late".split()
)
_CHARGES = str.maketrans("²³⁴⁺⁻", "234+-")
# Nouns that name a quantity, where their -ing form names another: pore space, pore spacing.
_QUANTITIES = frozenset("space size time order rate weight scale phase heat process model".split())
# Cosines that the embedder must give before one word form may stand for another.
_ADJECTIVE_COSINE = 0.75
_GERUND_COSINE = 0.88


class Wording(NamedTuple):
    """`words` are folded and in standard order; `cased` keeps the spellings where case counts."""

    words: tuple[str, ...]
    cased: tuple[str, ...]

    @property
    def joined(self) -> str:
        """Equal for "cross-link" and "crosslink", though not for "1 0" and "10" or "a cyclic"."""
        pieces = (
            w if w.isalpha() and (len(w) > 2 or w in _PREFIXES) else f" {w} " for w in self.words
        )
        return "".join(pieces)

    @property
    def roots(self) -> str:
        """Equal for all labels that are worth comparing word by word."""
        return " ".join(sorted(_root(word) for word in self.words))


@lru_cache(maxsize=1 << 16)
def wording(label: str) -> Wording:
    text = re.sub("[²³⁴]?[⁺⁻]", lambda charge: charge[0].translate(_CHARGES), plain_spelling(label))
    if text.isupper() and " " in text:
        text = re.sub(r"\b[A-Z]{4,}\b", lambda word: word[0].lower(), text)
    text = re.sub(r"'s\b", "s", " ".join(split_words(text.replace("′", "'").replace("″", "''"))))
    text = re.sub(r"(?<=\d) (?=(?:[nμmck]?m|[kMG]?Pa|K|[kMG]?Hz|[mk]?e?V)\b)", "", text)
    tokens = [_singular_abbreviation(token) for token in _TOKEN.findall(text)]
    tokens = [token for token in tokens if token.lower() != "the"] or [label]
    cased = sorted(
        token
        for token, following in zip(tokens, [*tokens[1:], ""], strict=True)
        if _case_counts(token, following.lower())
    )
    return Wording(_standard_order([_fold(token) for token in tokens]), tuple(cased))


def _singular_abbreviation(token: str) -> str:
    return token[:-1] if re.fullmatch(r"[a-z]{0,2}[A-Z]{2,}s", token) else token.replace("_", "")


def _case_counts(token: str, following: str) -> bool:
    """Co is not CO, mPa is not MPa and N doping is not n doping; X-ray is x-ray."""
    if token.lower() in _FUNCTION_WORDS - {"in", "at"} or following in ("type", "ray", "axis"):
        return False
    if re.fullmatch(r"(?i)i+|iv|ph|\d+[a-z]", token) or not re.search("[A-ZΑ-Ω]", token):
        return False
    return len(token) <= 2 or is_formula(token) or (is_symbol(token) and not token.istitle())


def _same_case(first: Wording, second: Wording) -> bool:
    if first.cased == second.cased:
        return True
    # Lower case is how people type "dna" or "tio2". It settles nothing for one or two letters.
    differing = set(first.cased) ^ set(second.cased)
    folded = {token.lower() for token in differing}
    ambiguous = any(len(t) <= 2 or not (t.isupper() or re.search(r"\d", t)) for t in differing)
    return len(folded) == len(differing) and not ambiguous


@lru_cache(maxsize=1 << 16)
def _fold(token: str) -> str:
    word = token.lower()
    if word in GREEK:
        return GREEK[word]
    if word != token and (is_formula(token) or is_symbol(token)) and len(word) < 6:
        return word
    word = _singular(word)
    word = _CLIPPINGS.get(word, word)
    for british, american in _SPELLINGS:
        word = british.sub(american, word)
    return word


@cache
def _element_names() -> frozenset[str]:
    import periodictable

    return frozenset(element.name for element in periodictable.elements)


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith(("s", "i", "a", "ae")) or word.endswith("ss"):
        return word
    import simplemma

    lemma = simplemma.lemmatize(word, "en").lower()
    # An oxide is no plural: zirconia, zirconium.
    if word.endswith("a") and lemma in _element_names():
        return word
    if lemma != word or word.endswith(("us", "is", "ics")) or not word.endswith("s"):
        return word[:-1] if word.endswith("ings") else lemma
    return word if simplemma.is_known(word, "en") else re.sub("ies$", "y", word).removesuffix("s")


def _standard_order(words: list[str]) -> tuple[str, ...]:
    """ "Rate of crack growth" becomes "crack growth rate". Other prepositions keep a direction."""
    links = [at for at, word in enumerate(words) if word in _FUNCTION_WORDS]
    if len(links) == 1 and 0 < (at := links[0]) < len(words) - 1:
        attribute = words[at] in ("to", "in") and _ABSTRACT_NOUN.search(words[at - 1])
        if words[at] == "of" or attribute:
            return (*words[at + 1 :], *words[:at])
    return tuple(words)


def _root(word: str) -> str:
    root = _ENDING.sub("", word) if len(word) > 4 else word
    return re.sub(r"([a-z])\1$", r"\1", root)


def _is_adjective(word: str) -> bool:
    return bool(_ADJECTIVE.match(word)) and not _NOT_ADJECTIVES.search(word)


def _skeleton(words: tuple[str, ...], free: set[str]) -> list[str]:
    return [_root(word) for word in words if _root(word) not in free]


def same_concept(first: Wording, second: Wording, cosine: float) -> bool:
    """Whether all that differs between two labels is something that does not matter."""
    if not _same_case(first, second):
        return False
    if first.joined == second.joined:
        return True
    if first.roots != second.roots or not _same_order(first.words, second.words):
        return False
    pairs = zip(sorted(first.words, key=_root), sorted(second.words, key=_root), strict=True)
    heads = {first.words[-1], second.words[-1]}
    return all(
        one == other or (len(first.words) > 1 and _same_word(one, other, heads, cosine))
        for one, other in pairs
    )


def _same_order(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Nouns must keep their order, which carries the meaning. One modifier may move."""
    if _skeleton(first, set()) == _skeleton(second, set()):
        return True
    if _FUNCTION_WORDS.intersection(first) or not all(word.isalnum() for word in first):
        return False
    labels = [word for word in first if re.fullmatch(r"\w*\d\w*|i+|iv|[α-ω]", word)]
    if len(labels) == 1:
        free = {_root(word) for word in first if word in labels or word in _DESIGNATORS}
        return _skeleton(first, free) == _skeleton(second, free)
    # An adjective that trades places with anything but its like may change what it describes.
    adjectives = [_root(word) for word in first if _is_adjective(word) and word in second]
    if len(first) == 2:
        return len(adjectives) == 1 and not labels
    run = len(adjectives)
    return run > 1 and first[run:] == second[run:] and all(map(_is_adjective, first[:run]))


def _same_word(one: str, other: str, heads: set[str], cosine: float) -> bool:
    shorter, longer = sorted((one, other), key=lambda word: (word.endswith("ing"), len(word)))
    if longer.endswith("ing"):
        plain = _root(shorter) in (shorter, shorter.removesuffix("e"))
        return plain and shorter not in _QUANTITIES and cosine >= _GERUND_COSINE
    if heads & {one, other} or cosine < _ADJECTIVE_COSINE:
        return False
    return _is_adjective(one) != _is_adjective(other) or longer == shorter + "al"


def contrasts(first: Wording, second: Wording) -> bool:
    """Whether the labels differ in a number, symbol, sign or order, and so are no likely merge."""
    if sorted(first.words) == sorted(second.words):
        return first.words != second.words and bool(_FUNCTION_WORDS.intersection(first.words))
    differing = set(first.words) ^ set(second.words)
    bare = {_OPPOSING_PREFIX.sub("", word) for word in differing}
    marked = (len(word) < 3 or not word.isalpha() or word in _POLES for word in differing)
    return len(bare) < len(differing) or any(marked)
