import math
import os
import socket
import subprocess
import sys
from importlib.resources import files

import pytest
from fake_server import trace_text
from helpers import SMALL, read_rows, write_rows

import hypograph
from hypograph.errors import InputError
from hypograph.training.data import Templater, split_by_question
from hypograph.training.recipes import recipe_for

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("trl")

TRACE = trace_text(("pore size", "lowers", "strength"))
ROWS = [
    {"prompt": f"Why {n}?", "chosen": TRACE, "rejected": "It does.", "answer": "Pores weaken it."}
    for n in range(8)
]


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data.jsonl", ROWS)


@pytest.fixture(autouse=True)
def exact_arithmetic(monkeypatch):
    monkeypatch.setattr("hypograph.training.session.has_fast_bfloat16", lambda: False)


def adapter(folder):
    from safetensors.torch import load_file

    return load_file(f"{folder}/adapter_model.safetensors")


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "mistral"])
def test_the_orpo_loss_equals_its_definition(tiny_model, tmp_path, architecture):
    folder = tiny_model(architecture, initializer_range=0.2)
    one = write_rows(tmp_path / "one.jsonl", ROWS[:1])
    log = hypograph.train_orpo(one, "out", model=str(folder), steps=1, batch_size=1, beta=0.5)

    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    turns = [{"role": "user", "content": "Why 0?"}]
    prompt = tokenizer(
        tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    )["input_ids"]

    def log_probabilities(reply):
        ids = prompt + tokenizer(reply + "<|im_end|>")["input_ids"]
        table = model(torch.tensor([ids])).logits[0].double().log_softmax(-1)
        return [table[at - 1, ids[at]].item() for at in range(1, len(ids))]

    def odds(values):
        probability = math.exp(sum(values[len(prompt) - 1 :]) / len(values[len(prompt) - 1 :]))
        return probability / (1 - probability)

    chosen, rejected = log_probabilities(TRACE), log_probabilities("It does.")
    expected = -sum(chosen) / len(chosen) + 0.5 * math.log(1 + odds(rejected) / odds(chosen))
    assert log[0]["loss"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("architecture", ["llama", "qwen3"])
def test_shared_prompts_give_the_values_and_gradients_of_plain_passes(tiny_model, architecture):
    from trl.trainer.utils import add_fused_lm_head

    from hypograph.training.shared_prompts import score_completions

    folder = tiny_model(architecture, vocabulary=280, initializer_range=0.2)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    add_fused_lm_head(model, temperature=0.7, outputs=("log_probs", "entropy"))
    ids = torch.tensor([[5, 6, 7, 8, 9, 10], [0, 3, 4, 11, 12, 0], [5, 6, 7, 13, 0, 0]])
    scored, entropies = score_completions(model, ids, ids > 0, 3)
    expected = torch.zeros(3, 3)
    for number, row in enumerate(ids):
        completion = row[3:][row[3:] > 0]
        logits = model(row[row > 0][None]).logits[0, -len(completion) - 1 : -1]
        policy = torch.distributions.Categorical(logits=logits / 0.7)
        expected[number, : len(completion)] = policy.log_prob(completion)
        torch.testing.assert_close(entropies[number, : len(completion)], policy.entropy())
    torch.testing.assert_close(scored, expected)
    first = model.model.layers[0].self_attn.k_proj.weight
    gradients = (torch.autograd.grad(values.sum(), first) for values in (scored, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "template", ["qwen3", "llama3_2", "qwen3_5_think", "qwen3_6", "deepseek_r1_distill"]
)
def test_no_template_strips_or_doubles_the_trace(template):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
    tokenizer.chat_template = (files("trl") / "chat_templates" / f"{template}.jinja").read_text()
    templater = Templater(tokenizer)
    whole = templater.prompt("Why?") + templater.reply(TRACE)
    assert TRACE in whole and whole.count("<think>") == 1 and not whole.endswith(TRACE)


def test_settings_and_lengths_are_checked_before_training(tiny_model, data):
    with pytest.raises(
        InputError, match=r"8 of 8 replies are over the limit of 20 tokens.*--budget"
    ):
        hypograph.train_orpo(data, "out", model=str(tiny_model()), max_tokens=20)
    with pytest.raises(InputError, match="Did you mean lora_rank"):
        recipe_for("orpo", lora_rnk=3)
    paper = recipe_for("grpo", "8b")
    assert (paper.learning_rate, paper.generations, paper.max_tokens, paper.lora_rank) == (
        5e-6,
        8,
        8000,
        16,
    )


def test_no_question_is_on_both_sides_of_the_split():
    train, held = split_by_question(ROWS * 2, 0.25, 42)
    assert (len(train), len(held)) == (12, 4)
    assert not {row["prompt"] for row in train} & {row["prompt"] for row in held}


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_model, data, monkeypatch):
    from hypograph.training import session

    options = {
        "model": str(tiny_model()),
        "steps": 4,
        "batch_size": 1,
        "save_every": 2,
        "learning_rate": 1e-2,
        "lora_dropout": 0,
    }
    hypograph.train_orpo(data, "whole", **options)
    with monkeypatch.context() as patched:
        patched.setattr(
            session._Log,
            "on_step_begin",
            lambda self, args, state, *_, **__: 1 / (state.global_step - 3) and None,
        )
        with pytest.raises(ZeroDivisionError):
            hypograph.train_orpo(data, "resumed", **options)
    with pytest.raises(InputError, match="another learning_rate"):
        hypograph.train_orpo(data, "resumed", **options | {"learning_rate": 1.0})
    hypograph.train_orpo(data, "resumed", **options)
    torch.testing.assert_close(adapter("resumed"), adapter("whole"))


def test_both_stages_then_plot_export_and_ask(tiny_model, data, tmp_path):
    log = hypograph.train_orpo(
        data,
        "orpo",
        model=str(tiny_model("qwen3")),
        steps=6,
        batch_size=1,
        learning_rate=3e-3,
        held_out=0.25,
        report_to="tensorboard",
    )
    assert log[5]["loss"] < log[0]["loss"] and "eval_rewards/accuracies" in log[-1]
    assert list((tmp_path / "orpo").rglob("events.out.tfevents*"))
    options = {
        "model": "orpo",
        "generations": 2,
        "max_tokens": 8,
        "save_every": 1,
        "held_out": 0.25,
    }
    hypograph.train_grpo(data, "grpo", steps=1, **options)
    log = hypograph.train_grpo(data, "grpo", steps=2, **options)
    assert [row["step"] for row in log[:2]] == [1, 2]
    assert {"parts/graph_utility", "group_spread", "frac_reward_zero_std", "entropy", "kl"} <= log[
        1
    ].keys()
    assert [path.name for path in hypograph.plot_training(["orpo", "grpo"])] == [
        "orpo-curves.png",
        "grpo-curves.png",
    ]
    (tmp_path / "grpo").rename(tmp_path / "moved")
    exported = hypograph.export_model("moved", "exported")
    for model in ("moved", exported, exported / "model-q8.gguf"):
        assert (
            hypograph.ask("Why?", settings=hypograph.Settings(model=str(model), max_tokens=4)).mode
            == "native"
        )
    result = hypograph.evaluate_model(
        "moved", against="orpo", samples=1, settings=hypograph.Settings(max_tokens=4)
    )
    assert result["gain"]["n"] == 2


@pytest.mark.parametrize("rollouts", ["embedded", "transformers"])
def test_grpo_raises_a_learnable_reward_and_skips_failed_judgements(
    tiny_model, data, tmp_path, rollouts
):
    from hypograph.training.grpo import run_grpo

    def share_of_letters(completions, **_):
        return [None] + [
            sum(c.isalpha() for c in text) / max(len(text), 1) for text in completions[1:]
        ]

    folder = tiny_model(vocabulary=280, initializer_range=0.3)
    recipe = recipe_for(
        "grpo",
        model=str(folder),
        steps=20,
        max_tokens=6,
        generations=12,
        learning_rate=1e-2,
        beta=0.001,
        save_every=99,
    )
    log = run_grpo(data, tmp_path / "out", recipe, share_of_letters, {}, rollouts, None, None)
    rewards = [row["reward"] for row in log if "reward" in row]
    assert sum(rewards[-4:]) > 1.5 * sum(rewards[:4])
    if rollouts == "embedded":
        # The gap stays small only if the engine samples with the current adapter.
        assert 0 < log[15]["sampling/sampling_logp_difference/mean"] < 0.3


def test_two_processes_train_both_stages(tiny_model, data):
    def launch(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        launcher = [
            sys.executable,
            "-m",
            "accelerate.commands.launch",
            "--multi_gpu",
            "--num_processes",
            "2",
        ]
        launcher += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
        environment = os.environ | {
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        }
        done = subprocess.run(
            [*launcher, "-m", "hypograph", "train", *map(str, arguments)],
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr[-3000:]

    launch(
        "orpo",
        data,
        "--out",
        "orpo",
        "--model",
        tiny_model(),
        "--batch-size",
        2,
        "--set",
        "held_out=0",
    )
    assert read_rows("orpo/log.jsonl")[-1]["step"] == len(ROWS) // 2
    launch(
        "grpo",
        data,
        "--out",
        "grpo",
        "--model",
        "orpo",
        "--steps",
        1,
        "--max-tokens",
        4,
        "--set",
        "generations=4",
    )
    assert adapter("grpo").keys() == adapter("orpo").keys()
