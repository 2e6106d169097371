"""Shared by the benchmarks: the paper's data, timing and reporting."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(os.environ.get("HYPOGRAPH_PAPER_DATA", "../shared/data/paper"))
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def rows(*names):
    if not DATA.is_dir():
        sys.exit("Set HYPOGRAPH_PAPER_DATA to the paper's released files; see docs/benchmarks.md.")
    return [json.loads(line) for name in names for line in (DATA / f"{name}.jsonl").open()]


def real_traces():
    return rows("graph_8b", "graph_3b")


def write_rows(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def timed(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def process(*arguments):
    """Seconds and peak MB of a fresh Python process."""
    started = time.perf_counter()
    # A child's peak starts at its parent's size, so a small launcher stands between them.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", launcher, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - started, int(done.stdout) / unit


def command(*arguments):
    return process("-m", "hypograph", *arguments)


def report(name, seconds, baseline=None, megabytes=None):
    line = f"{name:<58}{seconds:9.2f} s"
    line += f"   baseline {baseline:8.2f} s {baseline / seconds:7.1f}x" if baseline else ""
    print(line + (f"   {megabytes:,.0f} MB" if megabytes else ""), flush=True)


def plain(*arguments):
    return process(Path(__file__).with_name("plain.py"), *arguments)[0]


def scratch():
    """A folder that goes when the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)
