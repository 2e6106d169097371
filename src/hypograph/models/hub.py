"""From the name of a model to its files on this machine."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hypograph.errors import ModelError
from hypograph.files import read_text

ALIASES = {
    "graph-1.7b": "lamm-mit/Graph-Preflexor-1.7b_08012026",
    "graph-3b": "lamm-mit/Graph-Preflexor-3b_08012026",
    "graph-8b": "lamm-mit/Graph-Preflexor-8b_12292025",
}
DEFAULT_MODEL = ALIASES["graph-1.7b"]
FALLBACK_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The engine converts these, and their every layer obeys a custom attention mask or cache.
PLAIN_ARCHITECTURES = ("llama", "qwen3")
DESCRIPTION_FILES = ("*.json", "*.jinja", "merges.txt", "tokenizer.model")
WEIGHT_FILES = ("model*.safetensors", "adapter_model.safetensors")
# Training leaves this file beside the weights, so that `ask` knows the model is native.
NATIVE_MARKER = "hypograph.json"


class HubRefusal(ModelError):
    """The hub does not give out this model, or cannot be reached."""


def full_name(model: str) -> str:
    return ALIASES.get(model.lower(), model)


def fetch(model: str, patterns: Sequence[str], needed: Sequence[str] = ()) -> Path:
    """The folder of a local or hub model. The hub is not asked if a `needed` file is cached."""
    if (local := Path(model).expanduser()).is_dir():
        return local
    if model.startswith((".", "/", "~")) or model.lower().endswith(".gguf") or local.exists():
        raise ModelError(f"{model} is neither a model folder nor a GGUF file. Check the path.")
    return _cached(model, needed) or _download(model, patterns)


def whole_model(model: str) -> Path:
    """The folder of a model or adapter, with its description and all its weights."""
    index = described_model(model) / "model.safetensors.index.json"
    shards = set(read_config(index)["weight_map"].values()) if index.is_file() else set()
    needed = ["tokenizer_config.json", *(shards or ["*model.safetensors"])]
    return fetch(model, DESCRIPTION_FILES + WEIGHT_FILES, needed)


def described_model(model: str) -> Path:
    """The same folder, perhaps without the weights."""
    return fetch(model, DESCRIPTION_FILES, ["*config.json", "tokenizer.json"])


def _cached(model: str, needed: Sequence[str]) -> Path | None:
    from huggingface_hub.constants import HF_HUB_CACHE

    # The documented cache layout, read directly: the hub client takes 0.3 s to import.
    repository = Path(HF_HUB_CACHE, "--".join(["models", *model.split("/")]))
    if not needed or not (repository / "refs" / "main").is_file():
        return None
    folder = repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    return folder if all(any(folder.glob(pattern)) for pattern in needed) else None


def _download(model: str, patterns: Sequence[str]) -> Path:
    import httpx2
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        return Path(snapshot_download(model, allow_patterns=list(patterns)))
    except (HfHubHTTPError, LocalEntryNotFoundError, httpx2.HTTPError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise HubRefusal(
            f"Cannot get {model} from the Hugging Face hub ({status or type(error).__name__}). "
            "Check the name and your connection, set HF_TOKEN for a gated model, or add "
            "--base-url if it is a name on a server."
        ) from None


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError):
        raise ModelError(f"{path} is damaged. Download or save the model again.") from None


def adapter_base(folder: Path) -> str | None:
    """The model that a LoRA adapter belongs on; None if the folder holds a whole model."""
    if not (folder / "adapter_config.json").is_file():
        return None
    base = str(read_config(folder / "adapter_config.json")["base_model_name_or_path"])
    # A relative path lets a training folder be moved as a whole.
    return str((folder / base).resolve()) if (folder / base).is_dir() else base
