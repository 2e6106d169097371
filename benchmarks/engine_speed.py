"""The embedded 1.7B model against transformers' `generate` in float32, on one stream."""

import sys

import torch
from common import LARGE, report, timed
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from hypograph import Settings
from hypograph.blocking import for_each, wait_for
from hypograph.models.chat import Reply, Request, user
from hypograph.models.connect import Model, connect
from hypograph.reasoning.modes import Reasoner

SUBJECTS = (
    "nacre,spider silk,tooth enamel,graphene paper,bamboo,double-network gel,antler,Kevlar".split(
        ","
    )
)
QUESTIONS = [f"Why is {subject} so tough?" for subject in SUBJECTS]
TOKENS = 96


class Transformers:
    """Replays the calls of one of our traces: the same prompts and as many tokens, with prefixes
    reused."""

    def __init__(self):
        self.tokenizer = AutoTokenizer.from_pretrained(LARGE)
        self.model = AutoModelForCausalLM.from_pretrained(LARGE, dtype=torch.float32)

    def replay(self, calls):
        cache, seen = DynamicCache(), []
        for messages, tokens in calls:
            ids = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True)[
                "input_ids"
            ]
            shared = next(
                (n for n, (a, b) in enumerate(zip(ids, seen, strict=False)) if a != b), len(seen)
            )
            if (surplus := cache.get_seq_length() - min(shared, len(ids) - 1)) > 0:
                cache.crop(-surplus)
            seen = self.model.generate(
                torch.tensor([ids]),
                cache=cache,
                min_new_tokens=tokens,
                max_new_tokens=tokens,
            )[0].tolist()


class Recorder:
    def __init__(self, chat):
        self.chat, self.name, self.calls = chat, chat.name, []

    async def complete(self, request, on_text=None) -> Reply:
        reply = await self.chat.complete(request, on_text)
        self.calls.append((request.messages, reply.completion_tokens))
        return reply


def ours(streams, quantization, whole_traces):
    """Seconds a token, and the calls that were made."""
    settings, recorders = (
        Settings(model=LARGE, concurrency=streams, quantization=quantization, context=1536, seed=0),
        [],
    )

    async def run(questions):
        async with connect(settings) as model:
            recorders.append(chat := Recorder(model.chat))

            async def one(question):
                if whole_traces:
                    await Reasoner(Model(chat, "guided"), settings).answer(question)
                else:
                    await chat.complete(Request([user(question)], TOKENS, 0.2))

            await for_each(questions, one, streams)

    wait_for(run([]))
    seconds = timed(wait_for, run(QUESTIONS[:streams]))
    return seconds / sum(tokens for _, tokens in recorders[-1].calls), recorders[-1].calls


baseline = Transformers()
baseline.replay([([user("Hello")], 2)])
for whole_traces in (False, True):
    slow = None
    for quantization in sys.argv[1:] or ("q8", "q4"):
        for streams in (1, 8):
            fast, calls = ours(streams, quantization, whole_traces)
            slow = slow or timed(baseline.replay, calls) / sum(tokens for _, tokens in calls)
            job = "guided traces" if whole_traces else "plain replies"
            report(
                f"{job}, {quantization}, {streams} streams: {1 / fast:.1f} tokens/s; 100 in",
                100 * fast,
                100 * slow,
            )
