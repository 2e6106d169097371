"""How scientists write labels: Greek letters, LaTeX, subscripts, casing styles and formulas."""

import re
import unicodedata
from functools import cache, lru_cache

GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
        "sigma tau upsilon phi chi psi omega".split(),
        "αβγδεζηθικλμνξοπρστυφχψω",
        strict=True,
    )
)
_LATEX = GREEK | {name.capitalize(): letter.upper() for name, letter in GREEK.items()}
_LATEX |= {"varepsilon": "ε", "varphi": "φ", "times": "×", "nabla": "∇", "rightarrow": "→"}
_LATEX |= {"uparrow": "↑", "downarrow": "↓", "to": "→", "propto": "∝"}
_LATEX |= dict.fromkeys(("text", "mathrm", "rm", "textrm", "bf", "bar", "tilde", "frac"), "")
_LATEX_COMMAND = re.compile(r"\\([A-Za-z]+)")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉ₐₑₒₓₕₖₗₘₙₚₛₜᵢⱼᵣ", "0123456789aeoxhklmnpstijr")
_TYPOGRAPHY = str.maketrans("’‘‐‑–—−µϵϕɣ∆", "''-----μεφγΔ")
_WORD_BREAK = re.compile(
    r"(?<=[a-z]{3})(?=[A-Z])|(?<=[A-Za-z0-9])(?=[A-Z][a-z]{2})|(?<=[A-Z][a-z]{2})(?=[A-Z])"
)
_SHORT_WORDS = r"Of|To|In|On|At|By|Vs|Up|Or"
_SHORT_WORD_BREAK = re.compile(rf"(?<= )({_SHORT_WORDS})(?=[A-Z])")
_ELEMENT = re.compile(r"[A-Z][a-z]?")


def is_latex_command(name: str) -> bool:
    return name in _LATEX


def without_latex(text: str) -> str:
    if "\\" not in text and "$" not in text:
        return text
    text = _LATEX_COMMAND.sub(lambda found: _LATEX.get(found[1], found[0]), text)
    return re.sub(r"\\[()]|[${}]", "", text)


@lru_cache(maxsize=1 << 12)
def clean_label(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", unicodedata.normalize("NFC", without_latex(text))).split())


def plain_spelling(text: str) -> str:
    """Subscripts on the line, and one form of each dash, apostrophe and Greek letter."""
    return text if text.isascii() else text.translate(_SUBSCRIPTS).translate(_TYPOGRAPHY)


@cache
def _elements() -> frozenset[str]:
    import periodictable

    return frozenset(element.symbol for element in periodictable.elements if element.number)


def is_formula(word: str) -> bool:
    """Whether the word can be read as chemistry: Co, CO, TiO2, Fe3+."""
    if not re.fullmatch(r"(?:[A-Z][a-z]?[0-9.x]*+)++[+-]?", word):
        return False
    return _elements().issuperset(_ELEMENT.findall(word))


@lru_cache(maxsize=1 << 16)
def is_symbol(label: str) -> bool:
    """Whether the label means nothing outside the text that defines it: T, σ_y, LSS, KE50."""
    label = plain_spelling(label)
    head = re.split(r"[_^(]", label)[0].strip()
    if " " in label and head == label:
        return all(is_symbol(word) and len(word) <= 2 for word in label.split())
    if "_" in label and (len(head) <= 3 or head.lower() in GREEK):
        # "Mg_substitution" is a name in snake case, and "T_proc" a symbol with a subscript.
        subscript = label.partition("_")[2]
        named = len(head) > 1 and head.isascii() and len(subscript) > 4
        return not named and is_symbol(head)
    if label.lower() in GREEK:
        return True
    if label == "pH" or re.search(r"[a-z]{4}|[A-Z][a-z]{3}|[^\W\da-zA-Zα-ωΑ-Ω_]{2}", label):
        return False
    if re.fullmatch("[A-Za-z][a-z]{2}", label):
        return not re.search("[aeiouy]", label.lower())
    compound = len(_ELEMENT.findall(label)) > 1 and not label.isupper()
    if (compound or re.search(r"[A-Z].*[A-Z].*[2-9]$|[2-9][A-Z+]", label)) and is_formula(label):
        return False
    return len(label) <= 5 or (len(label) <= 8 and not label.isalpha())


def is_local(label: str) -> bool:
    """A longer acronym (NFAT, CD69, mRNA) is a name in its field, even where it is not defined."""
    return is_symbol(label) and not re.fullmatch(r"(?=.{4})[a-z]?[A-Z]{2}[^\W_]*(?:-\w)?", label)


@lru_cache(maxsize=1 << 16)
def split_words(label: str) -> tuple[str, ...]:
    """Undo camel and snake case, keeping formulas and symbols such as TiO2 and T_g whole."""
    words: list[str] = []
    for piece in label.split():
        if not is_symbol(piece) and not is_formula(piece):
            piece = _WORD_BREAK.sub(" ", piece.replace("_", " "))
            piece = _SHORT_WORD_BREAK.sub(r"\1 ", piece)
        words += piece.split()
    return tuple(words)


def readable(label: str) -> str:
    """`CrackDeflection` and `Crack_Deflection` read as "crack deflection"."""
    words = split_words(label)
    parts = [part for word in words for part in re.findall(r"[A-Za-z']{4,}", word)]
    # A capital among lower-case words is probably a name: "Griffith criterion".
    if (
        not words
        or is_symbol(label)
        or (" " in label and any(p.islower() for p in parts[1:][-1:]) and "-" not in words[-1])
    ):
        return label if "_" not in label or is_symbol(label) else " ".join(words) or label
    capitalised = rf"\b(?:[A-Z][a-z]{{2,}}|{_SHORT_WORDS})\b(?!['’]s)"
    return re.sub(capitalised, lambda found: found[0].lower(), " ".join(words))
