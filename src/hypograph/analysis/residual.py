"""A causal model's residual stream, watched and patched through hooks.

Layer 0 is the input to the first block, and layer n the output of block n, before the final norm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from hypograph.errors import ModelError
from hypograph.trace import PHASES
from hypograph.trace.parser import split_thinking

Visitor = Callable[[int, torch.Tensor], torch.Tensor | None]
_NORM_NAMES = ("norm", "ln_f", "final_layernorm", "final_layer_norm", "norm_f", "embedding_norm")


@dataclass(frozen=True)
class Example:
    """A prompt with its trace and answer. No span holds a token of the prompt."""

    ids: torch.Tensor
    spans: dict[str, slice]


def encode(tokenizer: Any, question: str, raw_output: str) -> Example | None:
    """None unless the text has both thinking and an answer."""
    thinking, answer = split_thinking(raw_output) or ("", "")
    if not (thinking.strip() and answer.strip()):
        return None
    prompt = question + "\n\n"
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    if not prompt.rstrip().endswith("<think>"):
        prompt += "<think>"
    text = f"{prompt}{thinking}</think>{answer}"
    divide = len(text) - len(answer)
    places = {"thinking": (len(prompt), divide), "answer": (divide, len(text))}
    for phase in PHASES:
        start, end = (thinking.find(tag) for tag in (f"<{phase}>", f"</{phase}>"))
        if 0 <= start < end:
            places[phase] = len(prompt) + start + len(phase) + 2, len(prompt) + end
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    starts = torch.tensor([start for start, _ in encoding["offset_mapping"]])
    spans = {
        name: slice(*torch.searchsorted(starts, torch.tensor(ends)).tolist())
        for name, ends in places.items()
    }
    spans = {name: span for name, span in spans.items() if span.stop - span.start > 1}
    return (
        Example(torch.tensor(encoding["input_ids"]), spans)
        if {"thinking", "answer"} <= spans.keys()
        else None
    )


class Residual:
    def __init__(self, model: Any) -> None:
        self.model = model.eval().requires_grad_(False)
        self.depth: int = model.config.get_text_config().num_hidden_layers
        for module in model.modules():
            norms = [getattr(module, name) for name in _NORM_NAMES if hasattr(module, name)]
            stacks = [
                c
                for c in module.children()
                if isinstance(c, torch.nn.ModuleList) and len(c) == self.depth
            ]
            if norms and stacks:
                self._body, self._blocks, self._norm = module, stacks[0], norms[0]
                return
        raise ModelError(
            f"Cannot find the blocks and final norm of a {model.config.model_type} model. Try "
            "a Llama-like one."
        )

    def run(self, ids: torch.Tensor, visit: Visitor) -> torch.Tensor:
        """Show each layer's states to `visit`, which may replace them. Returns the last layer's."""
        last = torch.empty(0)

        def through(layer: int, states: torch.Tensor) -> torch.Tensor:
            nonlocal last
            replaced = visit(layer, states[0])
            last = states[0] if replaced is None else replaced
            return last[None]

        def after(layer: int) -> Callable[..., Any]:
            def hook(block: Any, inputs: Any, output: Any) -> Any:
                if isinstance(output, tuple):
                    return through(layer, output[0]), *output[1:]
                return through(layer, output)

            return hook

        hooks = [
            self._blocks[0].register_forward_pre_hook(
                lambda _, inputs: (through(0, inputs[0]), *inputs[1:])
            )
        ]
        hooks += [block.register_forward_hook(after(n)) for n, block in enumerate(self._blocks, 1)]
        try:
            with torch.no_grad():
                self._body(input_ids=ids[None].to(self.model.device), use_cache=False)
        finally:
            for hook in hooks:
                hook.remove()
        return last

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        states = states.to(self.model.device, self.model.dtype)
        return self.model.get_output_embeddings()(self._norm(states)).float()
