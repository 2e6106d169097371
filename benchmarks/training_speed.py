"""The laptop recipe's two stages against stock TRL in float32, on the same rows and LoRA."""

import os

import torch
from common import SMALL, real_traces, report, scratch, write_rows
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM
from trl import GRPOConfig, GRPOTrainer
from trl.experimental.orpo import ORPOConfig, ORPOTrainer

import hypograph
from hypograph.records import read_records

ORPO_STEPS, GRPO_STEPS = 10, 1
folder = scratch()
data = folder / "data.jsonl"
rows = [
    row | {"rejected": "It depends on the structure of the material."}
    for row in real_traces()[:ORPO_STEPS]
]
hypograph.distill([write_rows(folder / "in.jsonl", rows)], data, budget=360)
records = read_records(data)
common = {
    "output_dir": folder / "stock",
    "use_cpu": True,
    "bf16": False,
    "gradient_checkpointing": False,
}
common |= {
    "per_device_train_batch_size": 1,
    "report_to": "none",
    "save_strategy": "no",
    "disable_tqdm": True,
}


def lora():
    return LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")


def load(name):
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)


def chat(record, **roles):
    return {column: [{"role": role, "content": record[column]}] for column, role in roles.items()}


pairs = Dataset.from_list(
    [chat(r, prompt="user", chosen="assistant", rejected="assistant") for r in records]
)
stock = (
    ORPOTrainer(
        load(SMALL),
        ORPOConfig(**common, learning_rate=1.5e-3, num_train_epochs=1),
        train_dataset=pairs,
        peft_config=lora(),
    )
    .train()
    .metrics
)
ours = hypograph.train_orpo(data, folder / "orpo", preset="laptop", epochs=1, held_out=0)[-1]
report(
    f"ORPO epoch, mean loss {ours['train_loss']:.3f} (stock {stock['train_loss']:.3f})",
    ours["train_runtime"],
    stock["train_runtime"],
)

# Completions have their real length only once the format is learnt.
start = hypograph.export_model(
    os.environ.get("ORPO_MODEL", folder / "orpo"), folder / "merged", quantization=None
)
prompts = Dataset.from_list([chat(r, prompt="user") | {"answer": r["answer"]} for r in records])
arguments = GRPOConfig(
    **common,
    gradient_accumulation_steps=8,
    max_steps=GRPO_STEPS,
    max_completion_length=640,
    temperature=0.7,
    loss_type="grpo",
)
stock = (
    GRPOTrainer(
        load(start), hypograph.trl_reward(), arguments, train_dataset=prompts, peft_config=lora()
    )
    .train()
    .metrics
)
ours = hypograph.train_grpo(
    data, folder / "grpo", model=start, preset="laptop", steps=GRPO_STEPS, held_out=0
)[-1]
report(
    "GRPO step of eight completions",
    ours["train_runtime"] / GRPO_STEPS,
    stock["train_runtime"] / GRPO_STEPS,
)
