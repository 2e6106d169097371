"""Training rows: read, split by question, and turned into tokens without losing any."""

import hashlib
from typing import Any

from hypograph.errors import InputError
from hypograph.files import PathLike, Record
from hypograph.records import read_records
from hypograph.training.sources import HUB_PREFIX, hub_rows, turn_text

_MARK = "HYPOGRAPHMARK"


def read_rows(data: PathLike, columns: tuple[str, ...]) -> list[Record]:
    """From a file, or from `hf:owner/name`."""
    name = str(data)
    rows = (
        hub_rows(name.removeprefix(HUB_PREFIX))
        if name.startswith(HUB_PREFIX)
        else read_records(name, one_of=columns)
    )
    texts = []
    for number, row in enumerate(rows, 1):
        texts.append({column: turn_text(row.get(column)) for column in (*columns, "answer")})
        if missing := [column for column in columns if not texts[-1][column].strip()]:
            raise InputError(
                f"{data}, row {number}: {missing[0]} is missing or empty. "
                "Make the records with: hypograph distill"
            )
    return texts


def split_by_question(
    rows: list[Record], share: float, seed: int
) -> tuple[list[Record], list[Record]]:
    """Training and held-out rows. Both stages hold out the same questions."""
    questions = sorted(
        {row["prompt"] for row in rows},
        key=lambda question: hashlib.sha256(f"{seed} {question}".encode()).digest(),
    )
    held = set(questions[: min(round(share * len(questions)), len(questions) - 1)])
    return [r for r in rows if r["prompt"] not in held], [r for r in rows if r["prompt"] in held]


class Templater:
    """Builds targets by hand, since some chat templates strip a trace or add an empty one."""

    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise InputError("This model has no chat template. Start from an instruct model.")
        self._tokenizer = tokenizer
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _MARK}]
        _, found, ending = tokenizer.apply_chat_template(turns, tokenize=False).partition(_MARK)
        if not found:
            raise InputError("This model's chat template drops the reply. Use another model.")
        self._ending: str = ending.strip() or tokenizer.eos_token
        self._opens_think = self.prompt("?").rstrip().endswith("<think>")

    def prompt(self, question: str) -> str:
        turns = [{"role": "user", "content": question}]
        return str(
            self._tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        )

    def reply(self, text: str) -> str:
        """What the model must write after the prompt, up to its end token."""
        if self._opens_think:
            has_trace = "</think>" in text
            text = text.removeprefix("<think>").lstrip() if has_trace else f"\n</think>\n\n{text}"
        return text + self._ending

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def check_lengths(lengths: list[int], limit: int, what: str, remedy: str) -> None:
    if over := [length for length in lengths if length > limit]:
        raise InputError(
            f"{len(over):,} of {len(lengths):,} {what} are over the limit of {limit:,} tokens, and "
            f"the longest has {max(over):,}. {remedy}"
        )
