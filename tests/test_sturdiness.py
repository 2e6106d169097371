"""Input past the limits, and damaged caches."""

import random
import resource
import subprocess
from pathlib import Path

import pytest
from helpers import command

from hypograph.models.embedder import load_embedder
from hypograph.papers.library import Library

MEMORY_CAP = 800_000_000
IMPORT = ("import", "--out", "run")
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


def sparse(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def repeated(start, piece, count, end=""):
    return lambda path: path.write_text(start + piece * count + end)


@pytest.mark.parametrize(
    ("name", "write", "arguments", "message"),
    [
        ("big.jsonl", sparse(3 * 10**9), IMPORT, "over the limit of 2,000 MB"),
        ("big.graphml", sparse(10**9), IMPORT, "over the limit of 300 MB"),
        ("big.pdf", sparse(10**9), ("distill", "--out", "d.jsonl"), "over the limit of 500 MB"),
        ("big.txt", sparse(3 * 10**9), ("benchmark", "run", "--out", "r.jsonl"), "over the limit"),
        ("hypograph.toml", sparse(10**8), ("score",), "over the limit of 1 MB"),
        ("within.jsonl", sparse(19 * 10**8), IMPORT, "not enough memory"),
        ("row.jsonl", repeated('{"a": [', "[],", 2 * 10**7), IMPORT, "over 32 MB"),
        ("lines.jsonl", repeated('{\n"a": "', "a", 4 * 10**7, '"}'), IMPORT, "over 32 MB"),
        ("row.csv", repeated("question,raw_output\nWhy?,", "a", 4 * 10**7), IMPORT, "limit"),
        ("deep.json", repeated("", "[", 5 * 10**7), ("score",), "too deep"),
        ("deep.graphml", repeated("<graphml>", "<a>", 2 * 10**7), IMPORT, "100 levels deep"),
        ("hypograph.toml", repeated("model = ", "[", 10**5), ("score",), "not valid TOML"),
        (
            "entities.graphml",
            repeated(f'<!DOCTYPE a [<!ENTITY e0 "text">{ENTITIES}]>', "<a>&e10;</a>", 1),
            IMPORT,
            "not valid GraphML",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(
    monkeypatch, name, write, arguments, message
):
    # Each of the library's threads reserves memory of its own.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    write(Path(name))
    done = subprocess.run(
        command(*arguments, name),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )
    Path(name).unlink()
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"not a database" * 99,
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:20480] + bytes(8192) + whole[28672:],
        lambda whole: whole[:4096] + random.Random(0).randbytes(len(whole) - 4096),
    ],
    ids=["header", "cut short", "zeroed pages", "garbage pages"],
)
def test_a_damaged_cache_starts_afresh(tmp_path, capfd, damage):
    paper = tmp_path / "paper.md"
    paper.write_text(" ".join(f"Sample {n} cracked along its pores." for n in range(40)))
    first = Library(paper, load_embedder())
    index = tmp_path / "cache" / "papers" / "index.sqlite"
    index.write_bytes(damage(index.read_bytes()))
    again = Library(paper, load_embedder())
    assert again.sentences == first.sentences and (again.vectors == first.vectors).all()
    assert "was damaged" in capfd.readouterr().err
