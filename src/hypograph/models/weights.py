"""A model's safetensors as float32 arrays, with any LoRA adapter merged in. No torch."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from hypograph.errors import ModelError
from hypograph.models.hub import read_config

Floats = NDArray[np.float32]
_STORED_AS = {"F32": np.float32, "F16": np.float16, "BF16": np.uint16}


def _open(files: list[Path]) -> dict[str, LocalTensor]:
    tensors: dict[str, LocalTensor] = {}
    for file in files:
        try:
            tensors |= SafetensorsLocal(file).tensors
            ends = [t.data_range for t in tensors.values() if t.data_range.filename == file]
            if max(end.offset + end.size for end in ends) > file.stat().st_size:
                raise ValueError("cut short")
        except (ValueError, KeyError):
            raise ModelError(f"{file} is damaged. Delete it and get the model again.") from None
    return tensors


def _floats(tensor: LocalTensor, rows: slice = slice(None)) -> Floats:
    if tensor.dtype not in _STORED_AS:
        raise ModelError(
            f"These weights are already quantised ({tensor.dtype}). "
            "Use the unquantised model, or a GGUF file."
        )
    stored = np.asarray(tensor.mmap_bytes()).view(_STORED_AS[tensor.dtype])
    stored = stored.reshape(tensor.shape)[rows]
    if tensor.dtype == "BF16":
        return np.asarray(np.left_shift(stored, 16, dtype=np.uint32)).view(np.float32)
    return stored.astype(np.float32)


@dataclass
class _Adapter:
    tensors: dict[str, LocalTensor]
    config: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "_Adapter":
        config = read_config(folder / "adapter_config.json")
        stored = _open([folder / "adapter_model.safetensors"])
        tensors = {name.removeprefix("base_model.model."): t for name, t in stored.items()}
        plain = all(name.endswith(("lora_A.weight", "lora_B.weight")) for name in tensors)
        if not plain or config.get("alpha_pattern"):
            raise ModelError(
                f"{folder} is more than a plain LoRA adapter. "
                f"Merge it first: hypograph train export {folder} --out MERGED"
            )
        return cls(tensors, config)

    def change(self, name: str, rows: slice) -> Floats | None:
        module = name.removesuffix("weight")
        if f"{module}lora_A.weight" not in self.tensors:
            return None
        down = _floats(self.tensors[f"{module}lora_A.weight"])
        rank = math.sqrt(len(down)) if self.config.get("use_rslora") else len(down)
        up = _floats(self.tensors[f"{module}lora_B.weight"], rows)
        return (up * np.float32(self.config["lora_alpha"] / rank)) @ down


class Weights:
    def __init__(self, folder: Path, adapter: Path | None = None) -> None:
        self._tensors = _open(sorted(folder.glob("model*.safetensors")))
        self._adapter = _Adapter.read(adapter) if adapter else None
        self.shapes = {name: tensor.shape for name, tensor in self._tensors.items()}
        index = folder / "model.safetensors.index.json"
        listed = read_config(index)["weight_map"] if index.is_file() else {}
        if not self.shapes or listed.keys() - self.shapes.keys():
            raise ModelError(f"{folder} lacks safetensors weights. Get the whole model again.")

    def read(self, name: str, rows: slice = slice(None)) -> Floats:
        values = _floats(self._tensors[name], rows)
        if self._adapter and (change := self._adapter.change(name, rows)) is not None:
            values += change
        return values
