import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fake_server import trace_text

import hypograph

CASES = Path(__file__).parent / "cases"
DATA = Path(__file__).parents[2] / "shared" / "data"
PAPER = DATA / "paper"
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the paper's released data is absent")


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def make_run(folder, *traces, **options):
    """Each trace is a list of (source, relation, target), or its raw text."""
    rows = [
        {
            "question": f"Question {number}?",
            "raw_output": t if isinstance(t, str) else trace_text(*t),
        }
        for number, t in enumerate(traces, 1)
    ]
    hypograph.import_file(write_rows(folder.with_suffix(".jsonl"), rows), folder, **options)
    return folder


def graph_of(run):
    return json.loads(hypograph.export(run, "json"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def command(*arguments):
    return [sys.executable, "-m", "hypograph", *map(str, arguments)]


def cli(*arguments, ok=True):
    done = subprocess.run(command(*arguments), capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stderr
    return done
