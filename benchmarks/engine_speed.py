"""The embedded 1.7B model against transformers' `generate` in float32, on one stream."""

import os
import sys

import torch
from common import LARGE, report, timed
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from hypograph import Settings
from hypograph.blocking import for_each, wait_for
from hypograph.models.chat import Reply, Request, user
from hypograph.models.connect import Model, connect
from hypograph.reasoning.modes import Reasoner

SUBJECTS = ["nacre", "spider silk", "enamel", "graphene paper", "bamboo", "bone", "antler", "wood"]
QUESTIONS = [f"Why is {subject} so tough?" for subject in SUBJECTS]
TOKENS = 96


class Transformers:
    def __init__(self):
        self.tokenizer = AutoTokenizer.from_pretrained(LARGE)
        self.model = AutoModelForCausalLM.from_pretrained(LARGE, dtype=torch.float32)

    def replay(self, calls, reuse_prefixes):
        """Our calls again: the same prompts, and as many tokens."""
        cache, seen = DynamicCache(), []
        for messages, tokens in calls:
            prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True)
            ids = prompt["input_ids"]
            shared = len(os.path.commonprefix([ids[:-1], seen])) if reuse_prefixes else 0  # noqa: RUF071
            if (surplus := cache.get_seq_length() - shared) > 0:
                cache.crop(-surplus)
            seen = self.model.generate(
                torch.tensor([ids]), cache=cache, min_new_tokens=tokens, max_new_tokens=tokens
            )[0].tolist()
            assert cache.get_seq_length() == len(seen) - 1, "generate did not use the cache"


class Recorder:
    def __init__(self, chat):
        self.chat, self.name, self.calls = chat, chat.name, []

    async def complete(self, request, on_text=None) -> Reply:
        reply = await self.chat.complete(request, on_text)
        self.calls.append((request.messages, reply.completion_tokens))
        return reply


def ours(streams, quantization, whole_traces):
    """Seconds for one job on each stream, and the calls that were made."""
    settings = Settings(model=LARGE, concurrency=streams, quantization=quantization, seed=0)
    calls = []

    async def run(questions, tokens):
        async with connect(settings) as model:
            chat = Recorder(model.chat)

            async def one(question):
                if tokens:
                    await chat.complete(Request([user(question)], tokens, 0.2))
                else:
                    await Reasoner(Model(chat, "guided"), settings).answer(question)

            await for_each(questions, one, streams)
            calls[:] = chat.calls

    wait_for(run(["Hello"], 2))
    return timed(wait_for, run(QUESTIONS[:streams], None if whole_traces else TOKENS)), calls


def written(calls):
    return sum(tokens for _, tokens in calls)


baseline = Transformers()
baseline.replay([([user("Hello")], 2)], False)
for whole_traces in (False, True):
    seconds_a_token = {}
    for quantization in sys.argv[1:] or ("q8", "q4"):
        for streams in (1, 8):
            seconds, calls = ours(streams, quantization, whole_traces)
            seconds_a_token = seconds_a_token or {
                reuse: timed(baseline.replay, calls, reuse) / written(calls)
                for reuse in {False, whole_traces}
            }
            job = f"{3600 * streams / seconds:.0f} traces/h" if whole_traces else "replies"
            name = f"{quantization} x {streams}, {job}, {written(calls) / seconds:.1f} tokens/s"
            for reuse, slow in seconds_a_token.items():
                report(name + "; reuse on both" * reuse, seconds, slow * written(calls))
