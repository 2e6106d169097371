"""Writes a Hugging Face tokenizer and chat template into a GGUF file."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from hypograph.errors import ModelError
from hypograph.models.hub import read_config

_THINK_TAGS = ("<think>", "</think>")


def write_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_config(folder / "tokenizer.json")
    size = config["vocab_size"]
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    splitter = _splitter(tokenizer)
    for token, index in tokenizer["model"]["vocab"].items():
        is_byte = splitter is None and re.fullmatch("<0x[0-9A-F]{2}>", token)
        tokens[index] = token
        kinds[index] = gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        if added["id"] < size:
            # The server hides control tokens, and the trace needs its think tags.
            hidden = added["special"] and added["content"] not in _THINK_TAGS
            tokens[added["id"]] = added["content"]
            kinds[added["id"]] = gguf.TokenType.CONTROL if hidden else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2" if splitter else "llama")
    writer.add_tokenizer_pre(splitter or "default")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    if splitter is None:
        # SentencePiece lists its pieces in the order in which it merges them.
        writer.add_token_scores([-float(index) for index in range(size)])
    special = gguf.SpecialVocab(folder, load_merges=bool(splitter), n_vocab=size)
    special.add_to_gguf(writer, quiet=True)


def _splitter(tokenizer: dict[str, Any]) -> str | None:
    """llama.cpp's name for the rule that splits text into words; None for SentencePiece."""
    rule = json.dumps(tokenizer["pre_tokenizer"])
    if tokenizer["model"]["type"] == "BPE":
        if tokenizer["model"].get("byte_fallback"):
            return None
        if r"\\p{L}+|\\p{N}{1,3}|" in rule:
            return "llama-bpe"
        if r"\\p{L}+|\\p{N}|" in rule:
            return "qwen2"
        if "ByteLevel" in rule and "Regex" not in rule:
            return "smollm" if "Digits" in rule else "gpt-2"
    raise ModelError(
        "The embedded engine cannot convert this model's tokenizer. "
        "Pass a GGUF file of the model as --model, or serve it and pass --base-url."
    )
