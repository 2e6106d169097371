"""The chat protocol that every model is reached through."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

Message = dict[str, str]
OnText = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    schema: dict[str, Any] | None = None
    stop: Sequence[str] = ()
    thinking: bool | None = None

    def digest(self, model: str) -> str:
        """Warmer tries at one schema share a digest, so that a kept reply serves them all."""
        fields = asdict(self) | ({"temperature": None} if self.schema else {})
        return hashlib.sha256(json.dumps([model, fields]).encode()).hexdigest()


@dataclass(frozen=True)
class Reply:
    """`text` holds any think text inline, wherever the server put it."""

    text: str
    cut_off: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    notes: Sequence[str] = ()

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def visible(self) -> str:
        """The text after the thinking; empty if the thinking never ended."""
        text = self.text.rpartition("</think>")[2].strip()
        return "" if text.startswith("<think>") else text


class Chat(Protocol):
    name: str
    # Tells two models of one name apart, in caches.
    source: str

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        """Raise CallError if this call failed, and ModelError if every call would."""


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}
