"""Safetensors to GGUF for Llama, Llama-3.2 and Qwen3, without torch."""

import hashlib
import math
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from filelock import FileLock

from hypograph.errors import ModelError
from hypograph.files import cache_folder, replacing
from hypograph.models import hub
from hypograph.models.vocabulary import write_vocabulary
from hypograph.models.weights import Floats, Weights
from hypograph.notices import progress

Kind = gguf.GGMLQuantizationType
_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen3": gguf.MODEL_ARCH.QWEN3}
_KINDS = {"q8": Kind.Q8_0, "q4": Kind.Q4_0, "f32": Kind.F32}
# Raise this when the output changes, so that cached files are made again.
_CONVERTER_VERSION = 1


def gguf_for(model: str, quantization: str) -> Path:
    """A GGUF file for a path or hub id, converted on first use and then cached."""
    if (path := Path(model).expanduser()).is_file():
        return path
    adapter: Path | None = None
    if base := hub.adapter_base(hub.described_model(model)):
        adapter, model = hub.whole_model(model), base
    # Refuse another architecture before its weights are downloaded.
    _supported_config(hub.described_model(model))
    folder = hub.whole_model(model)
    stamps = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
        for source in filter(None, (folder, adapter))
        for pattern in ("config.json", "tokenizer*.json", "*.jinja", "*.safetensors")
        for file in sorted(source.glob(pattern))
    ]
    key = hashlib.sha256(repr((_CONVERTER_VERSION, stamps)).encode()).hexdigest()[:12]
    target = cache_folder("models") / f"{Path(model).name}-{key}-{quantization}.gguf"
    with FileLock(f"{target}.lock"):
        receipt = target.with_suffix(".stamp")
        if not (target.exists() and receipt.exists() and receipt.read_bytes() == _stamp(target)):
            for abandoned in target.parent.glob(f".*.{target.name}"):
                abandoned.unlink()
            convert(folder, target, quantization, adapter)
            receipt.write_bytes(_stamp(target))
    return target


def _stamp(file: Path) -> bytes:
    """Changes when anything cuts or overwrites the file."""
    return b"%d %d" % (file.stat().st_size, file.stat().st_mtime_ns)


def _supported_config(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    config = hub.read_config(path) if path.is_file() else {}
    # transformers 5 gathers under one key what transformers 4 spread over two.
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    config["rope"] = {"rope_theta": config.get("rope_theta", 10_000.0)} | rope
    scaling = rope.get("rope_type", rope.get("type", "default"))
    if config.get("model_type") not in _ARCHITECTURES:
        found = f"the {config['model_type']} architecture" if path.is_file() else "no config.json"
    elif scaling not in ("default", "llama3"):
        found = f"{scaling} rope scaling"
    else:
        return config
    raise ModelError(
        f"This model has {found}, and the embedded engine converts only Llama and Qwen3. Pass a "
        "GGUF file of it as --model, or serve it with Ollama, vLLM or llama.cpp and pass "
        "--base-url."
    )


def convert(folder: Path, target: Path, quantization: str, adapter: Path | None = None) -> None:
    config = _supported_config(folder)
    config["head_dim"] = (
        config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    )
    weights = Weights(folder, adapter)
    naming = gguf.get_tensor_name_map(
        _ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    )
    names = {
        name: naming.get_name(name, try_suffixes=(".weight", ".bias"))
        for name in weights.shapes
        if not name.endswith("inv_freq")
    }
    with replacing(target) as scratch:
        writer = gguf.GGUFWriter(scratch, config["model_type"])
        _write_shape(writer, config)
        write_vocabulary(writer, folder, config)
        kinds = {}
        for name, gguf_name in names.items():
            if gguf_name is None:
                raise ModelError(f"{folder} has an unknown tensor, {name}. Use a GGUF file.")
            shape = weights.shapes[name]
            kinds[name] = kind = _kind(gguf_name, shape, quantization)
            size = math.prod(gguf.quant_shape_to_byte_shape(shape, kind))
            writer.add_tensor_info(gguf_name, shape, np.dtype(np.float32), size, kind)
        if (factors := _rope_factors(config)) is not None:
            writer.add_tensor_info(
                "rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes
            )
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            total = sum(math.prod(weights.shapes[name]) for name in kinds)
            with (
                progress(f"Converting to {quantization}", total) as advance,
                ThreadPoolExecutor(os.cpu_count()) as threads,
            ):
                for name, kind in kinds.items():
                    writer.write_tensor_data(_encode(weights, name, kind, config, threads))
                    advance(math.prod(weights.shapes[name]))
            if factors is not None:
                writer.write_tensor_data(factors)
        finally:
            writer.close()


def _kind(gguf_name: str, shape: tuple[int, ...], quantization: str) -> Kind:
    if len(shape) == 1 or shape[-1] % 32:
        return Kind.F32
    # Four bits in the output layer cost far more quality than they save time.
    if quantization == "q4" and not gguf_name.startswith("blk."):
        return Kind.Q8_0
    return _KINDS[quantization]


def _encode(
    weights: Weights, name: str, kind: Kind, config: dict[str, Any], threads: ThreadPoolExecutor
) -> np.ndarray:
    shape, head = weights.shapes[name], config["head_dim"]
    # llama.cpp rotates neighbouring pairs in a Llama head, where transformers pairs its halves.
    interleave = config["model_type"] == "llama" and (".q_proj" in name or ".k_proj" in name)
    # Whole heads, and few enough rows to stay in the processor's cache.
    step = head * max(1, 2**17 // (head * shape[-1]))

    def encode_rows(start: int) -> np.ndarray:
        rows = weights.read(name, slice(start, start + step))
        if interleave:
            rows = rows.reshape(-1, 2, head // 2, *shape[1:]).swapaxes(1, 2).reshape(rows.shape)
        return gguf.quantize(rows, kind)

    return np.concatenate(list(threads.map(encode_rows, range(0, shape[0], step))))


def _write_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope"]["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _rope_factors(config: dict[str, Any]) -> Floats | None:
    """Llama 3's divisor of each rotary frequency: 1 for short waves, `factor` for long ones."""
    rope, head = config["rope"], config["head_dim"]
    if rope.get("rope_type") != "llama3":
        return None
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, head, 2) / head)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    blend = np.clip((turns - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - blend) / rope["factor"] + blend), dtype=np.float32)
