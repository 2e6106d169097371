"""Fifty kills at random moments. Nothing that had finished is lost or paid for twice."""

import json
import random
import subprocess
import sys
import time

import pytest
from fake_server import default_reply
from helpers import cli, command, read_rows, wait_until, write_rows

import hypograph
from hypograph.models.convert import convert, gguf_for

KILLS, IN_FLIGHT, ROWS = 10, 2, 140


def kill_again_and_again(server, *arguments, after_each=lambda: None):
    chance, server.delay = random.Random(0), 0.01
    arguments += ("--base-url", server.url, "--model", "fake", "--concurrency", IN_FLIGHT)
    for _ in range(KILLS):
        target = len(server.bodies) + chance.randint(1, 6)
        with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
            wait_until(lambda target=target: len(server.bodies) >= target)
            time.sleep(chance.random() / 100)
            assert process.poll() is None
            process.kill()
        after_each()
    cli(*arguments)
    sent = [json.dumps(body["messages"]) for body in server.bodies]
    assert len(sent) - len(set(sent)) <= IN_FLIGHT * KILLS


@pytest.mark.parametrize("mode", ["native", "guided"])
def test_ideate(server, mode):
    prose = "Pore size reduces strength. Strength increases lifetime. Damp reduces lifetime."
    server.reply = default_reply if mode == "native" else lambda body: prose
    kept = []

    def nothing_is_lost():
        with hypograph.Run("run") as run:
            records = list(run.records())
        assert records[: len(kept)] == kept
        kept[:] = records

    arguments = "ideate", "foams", "--out", "run", "--iterations", ROWS, "--mode", mode
    kill_again_and_again(server, *arguments, after_each=nothing_is_lost)
    nothing_is_lost()
    assert len(kept) == ROWS


def test_distill(server, tmp_path):
    passages = [{"text": f"Sample {n} has pores, which weaken it. " * 8} for n in range(ROWS)]
    source = write_rows(tmp_path / "corpus.jsonl", passages)
    kill_again_and_again(server, "distill", source, "--out", "data.jsonl")
    assert len(read_rows("data.jsonl")) == ROWS


def test_benchmark_run(server, tmp_path):
    source = write_rows(tmp_path / "q.jsonl", [{"question": f"Why {n}?"} for n in range(ROWS)])
    arguments = "benchmark", "run", source, "--out", "results.jsonl", "--mode", "native"
    kill_again_and_again(server, *arguments)
    assert [row["overall_score"] for row in read_rows("results.jsonl")] == [5] * ROWS


def test_conversion(tiny_model, tmp_path):
    folder, cache, chance = tiny_model(), tmp_path / "cache" / "models", random.Random(0)
    script = f"from hypograph.models.convert import gguf_for; gguf_for({str(folder)!r}, 'q8')"
    convert(folder, tmp_path / "whole.gguf", "q8")
    whole = (tmp_path / "whole.gguf").read_bytes()
    for _ in range(KILLS):
        earlier = set(cache.glob(".*.gguf"))
        with subprocess.Popen([sys.executable, "-c", script]) as process:
            wait_until(lambda e=earlier: set(cache.glob(".*.gguf")) - e or process.poll() == 0)
            time.sleep(chance.random() / 10)
            process.kill()
        for finished in cache.glob("[!.]*.gguf"):
            assert finished.read_bytes() == whole
            finished.unlink()
    assert gguf_for(str(folder), "q8").read_bytes() == whole
    assert not list(cache.glob(".*.gguf"))
