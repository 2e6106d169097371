"""llama.cpp inside this process, on loopback, behind a random key."""

import atexit
import secrets
from dataclasses import dataclass
from pathlib import Path

import xllamacpp

from hypograph.errors import ModelError

# A token this much less likely than the best is never drawn. With no floor, each step works
# through the whole vocabulary.
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class EngineShape:
    gguf: Path
    slots: int
    context: int
    threads: int | None = None
    long_replies: bool = False


class Engine:
    """Batches up to `slots` requests, and reuses each slot's prefix. It stops when dropped."""

    def __init__(self, shape: EngineShape) -> None:
        self.shape = shape
        self.key = secrets.token_urlsafe(24)
        params = xllamacpp.CommonParams()
        params.model.path = str(shape.gguf)
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [self.key]
        params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
        params.verbosity = -1
        params.n_parallel = shape.slots
        params.n_ctx = shape.slots * shape.context
        params.cache_ram_mib = 0
        # A new conversation shares its opening with all others, and must not take the slot of one
        # that is between turns.
        params.slot_prompt_similarity = 0.6
        params.reasoning_format = xllamacpp.common_reasoning_format.COMMON_REASONING_FORMAT_NONE
        # Sample as other servers do when a request sets no filter.
        params.sampling.top_k, params.sampling.top_p, params.sampling.min_p = 0, 1.0, _NEGLIGIBLE
        # On a CPU, flash attention reads prompts faster and writes replies slower.
        if shape.long_replies and all(d["name"] == "CPU" for d in xllamacpp.get_device_info()):
            params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        else:
            # With a cache each, only neighbouring slots share a pass. One cache for all needs flash
            # attention, which skips the other slots' tokens.
            params.kv_unified, params.kv_unified_per_slot = True, shape.context
            params.cache_idle_slots = False
        if shape.threads:
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = shape.threads
        try:
            self.server = xllamacpp.Server(params)
        except RuntimeError:
            raise ModelError(
                f"llama.cpp cannot load {shape.gguf}. If the file is damaged, delete it and try "
                "again. If memory is short, lower --concurrency or use --quantization q4."
            ) from None
        self.address = f"{self.server.listening_address}/v1"


# The latest engine stays loaded, so that a second call in a notebook starts at once.
_latest: dict[EngineShape, Engine] = {}
atexit.register(_latest.clear)


def shared_engine(shape: EngineShape) -> Engine:
    if shape not in _latest:
        _latest.clear()
        _latest[shape] = Engine(shape)
    return _latest[shape]
