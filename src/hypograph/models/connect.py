"""From settings to a model that is ready to be called."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from hypograph.errors import InputError
from hypograph.models import hub
from hypograph.models.chat import Chat
from hypograph.notices import notice
from hypograph.settings import Mode, Role, Settings, split_addresses

_PROMPT_ROOM = 2048
_GUIDED_CONTEXT = 3072
_SERVER_CONCURRENCY = 16


@dataclass(frozen=True)
class Model:
    """`concurrency` is how many calls it is worth having in flight."""

    chat: Chat
    mode: Mode
    concurrency: int = 1


def default_mode(model: str, served: bool) -> Mode:
    marker = Path(model).expanduser()
    marker = marker / hub.NATIVE_MARKER if marker.is_dir() else marker.with_name(hub.NATIVE_MARKER)
    trained_here = not served and marker.is_file()
    return "native" if trained_here or re.search("(?i)graph.?preflexor", model) else "guided"


@asynccontextmanager
async def connect(
    settings: Settings, role: Role | None = None, *, context: int | None = None
) -> AsyncIterator[Model]:
    """`context` is the room that one request needs, where that differs from a trace's."""
    from hypograph.models.client import ChatClient

    own = settings.for_role(role)
    if addresses := split_addresses(own.base_url):
        wanted = own.concurrency if "concurrency" in own.model_fields_set else None
        keys = {address: settings.api_key(role, address) for address in addresses}
        async with aclosing(ChatClient(hub.full_name(own.model or ""), keys, own.timeout)) as chat:
            chat.name = chat.name or _only_model(await chat.served_models(), addresses[0])
            yield Model(
                chat,
                own.mode or default_mode(chat.name, served=True),
                wanted or _SERVER_CONCURRENCY,
            )
        return

    from hypograph.models.engine import EngineShape, shared_engine

    name, gguf = _local_model(own)
    mode = own.mode or default_mode(name, served=False)
    needed = _GUIDED_CONTEXT if mode == "guided" else own.max_tokens + _PROMPT_ROOM
    room = own.context or context or needed
    engine = shared_engine(EngineShape(gguf, own.concurrency, room, own.threads, mode == "native"))
    async with aclosing(ChatClient(name, {engine.address: engine.key}, None, True)) as chat:
        chat.source = f"{gguf} {gguf.stat().st_mtime}"
        yield Model(chat, mode, own.concurrency)


def _only_model(served: list[str], address: str) -> str:
    if len(served) != 1:
        listed = f" It serves {', '.join(served[:10])}." if served else ""
        raise InputError(f"Name a model on {address} with --model.{listed}")
    return served[0]


def _local_model(settings: Settings) -> tuple[str, Path]:
    from hypograph.models.convert import gguf_for

    name = hub.full_name(settings.model or hub.DEFAULT_MODEL)
    try:
        return name, gguf_for(name, settings.quantization)
    except hub.HubRefusal:
        if settings.model:
            raise
    mode = settings.mode or "guided"
    notice(f"The hub does not give out {name}; using {hub.FALLBACK_MODEL} in {mode} mode.")
    return hub.FALLBACK_MODEL, gguf_for(hub.FALLBACK_MODEL, settings.quantization)
