"""A transformers causal model, for training and for hidden states. This imports torch."""

from typing import Any

import torch
import transformers

from hypograph.errors import ModelError
from hypograph.models import hub


def has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported())


def load_model(name: str, dtype: Any) -> tuple[Any, Any]:
    """A causal model and its tokenizer. An adapter comes back merged into its base."""
    name = hub.full_name(name)
    folder = hub.whole_model(name)
    transformers.utils.logging.disable_progress_bar()
    if base := hub.adapter_base(folder):
        from peft import PeftModel

        model, tokenizer = load_model(base, torch.float32)
        return PeftModel.from_pretrained(model, str(folder)).merge_and_unload().to(dtype), tokenizer
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0][:200]
        raise ModelError(f"transformers cannot load {name}: {reason} Check the folder.") from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model, tokenizer
