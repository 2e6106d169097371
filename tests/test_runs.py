import csv
import io
import json
import random
import sqlite3

import networkx as nx
import pytest
from fake_server import LABELS, trace_text
from helpers import cli, graph_of, make_run, needs_data, read_rows, write_rows

import hypograph
from hypograph.errors import InputError, RunError
from hypograph.graph.writer import open_writer
from hypograph.records import read_records
from hypograph.trace.notation import is_local, is_symbol

AWKWARD = [
    [
        ("porosity", "increases", "toughness"),
        ("porosity", "decreases", "toughness"),
        ("T", "limits", "porosity"),
    ],
    "An answer without a graph.",
    [("Porosity", "Increases", "toughness"), ("=SUM(β) <b>&", "", "T"), ("T", "raises", "T")],
]


def edge_set(graph):
    return {
        (e["source"], e["relation"], e["target"], e["born"], *e["traces"]) for e in graph["edges"]
    }


def test_every_edge_keeps_all_its_traces(tmp_path):
    chance = random.Random(0)
    traces = [
        [
            (
                chance.choice(LABELS[:6]),
                chance.choice(["raises", "lowers"]),
                chance.choice(LABELS[:6]),
            )
            for _ in range(5)
        ]
        for _ in range(40)
    ]
    graph = graph_of(make_run(tmp_path / "run", *traces))
    stated = {
        edge: [n for n, trace in enumerate(traces, 1) if edge in trace]
        for edges in traces
        for edge in edges
    }
    assert edge_set(graph) == {(*edge, numbers[0], *numbers) for edge, numbers in stated.items()}
    hypograph.rebuild(tmp_path / "run")
    assert graph_of(tmp_path / "run") == graph


def test_importing_again_adds_nothing_and_failures_are_reported(tmp_path):
    run = make_run(tmp_path / "run", *AWKWARD)
    again = hypograph.import_file("run.jsonl", run)
    assert (again.added, again.already_there) == (0, 3)
    assert hypograph.import_file("run.jsonl", "other").failures == [
        {"row": 2, "id": None, "failure": "no graph"}
    ]


def test_graphml_goes_through_networkx_and_back_without_loss(tmp_path):
    run = make_run(tmp_path / "run", *AWKWARD, [("hydrogen bonds", "raises", "Hydrogen Bonding")])
    hypograph.split_concept(run, "hydrogen bonding")
    hypograph.export(run, out="out.graphml")
    nx.write_graphml(nx.read_graphml("out.graphml"), "again.graphml")
    hypograph.import_file("again.graphml", "copy")
    for _ in range(2):
        before, after = graph_of(run), graph_of("copy")
        assert sorted(after["nodes"], key=str) == sorted(before["nodes"], key=str)
        assert edge_set(after) == edge_set(before)
        hypograph.rebuild("copy")


def test_foreign_graphml_imports_or_says_why_not(tmp_path):
    graph = nx.DiGraph([("n1", "n2", {"Relation": "raises", "iter": 0})])
    nx.set_node_attributes(graph, {"n1": "PoreSize", "n2": "strength"}, "Label")
    nx.write_graphml(graph, "in.graphml")
    hypograph.import_file("in.graphml", "run")
    assert edge_set(graph_of("run")) == {("PoreSize", "raises", "strength", 1, 1)}
    nx.write_graphml(graph.to_undirected(), "in.graphml")
    with pytest.raises(InputError, match="undirected"):
        hypograph.import_file("in.graphml", "run")
    (tmp_path / "in.graphml").write_text("<a>" * 50_000)
    with pytest.raises(InputError, match="not valid GraphML"):
        hypograph.import_file("in.graphml", "run")


def test_exported_traces_rebuild_the_run(served, tmp_path):
    hypograph.ideate("foams", "run", iterations=8, settings=served(concurrency=1))
    hypograph.export("run", "traces", "out.jsonl")
    hypograph.import_file("out.jsonl", "copy")
    assert [
        json.loads(line) for line in hypograph.export("copy", "traces").splitlines()
    ] == read_rows("out.jsonl")
    assert graph_of("copy") == graph_of("run")


def test_csv_holds_no_formula(tmp_path):
    rows = list(
        csv.DictReader(io.StringIO(hypograph.export(make_run(tmp_path / "run", *AWKWARD), "csv")))
    )
    assert rows[0]["traces"] == "1 3"
    assert rows[3]["source"].startswith("'=SUM")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '\ufeff{"question": "Why; so?", "raw_output": "A"}\r\n\r\n'),
        ("a.json", '[\n {"Question": "Why; so?",\n  "Raw Output": "A"}\n]'),
        ("a.jsonl", '{"question": "Why; so?", "rawOutput": "A"},\n'),
        ("a.csv", 'My results\n\nQUESTION;raw_output\n;\n"Why; so?";A\n'),
        ("a.txt", "question\traw-output\nWhy; so?\tA\n"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_records(name, ("question", "raw_output")) == [
        {"question": "Why; so?", "raw_output": "A"}
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"question": "a", "raw_output": "b"}\n{"question": ', "line 2: not valid JSON"),
        (b'{"question": "a"}', "raw_output"),
        (b"[" * 1_000_000, "too deep"),
        ('{"question": "é"}'.encode("utf-16"), "UTF-8"),
        (b"\n", "no rows"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_named_and_leaves_no_run(tmp_path, content, message):
    (tmp_path / "bad.jsonl").write_bytes(content)
    assert message in cli("import", "bad.jsonl", "--out", "run", ok=False).stderr
    assert not (tmp_path / "run").exists()


def test_a_second_writer_is_refused_while_readers_work(tmp_path):
    run = make_run(tmp_path / "run", *AWKWARD)
    with open_writer(run) as writer, writer.store.transaction():
        writer.add(hypograph.parse(trace_text(("not yet", "raises", "committed"))), "import")
        assert "Another process" in cli("import", "run.jsonl", "--out", run, ok=False).stderr
        assert "committed" not in cli("export", run).stdout


def test_a_newer_or_damaged_run_is_refused_by_name(tmp_path):
    run = make_run(tmp_path / "run", *AWKWARD)
    with sqlite3.connect(run / "run.sqlite") as database:
        database.execute("PRAGMA user_version=99")
    database.close()
    with pytest.raises(RunError, match="newer"):
        hypograph.Run(run)
    (run / "run.sqlite").write_text("not a database" * 99)
    with pytest.raises(RunError, match="Cannot open"):
        hypograph.Run(run)


def test_notebooks_show_text_as_text(tmp_path):
    run = hypograph.Run(
        make_run(tmp_path / "run", *AWKWARD, trace_text(answer="![a](http://x/) <img> **b**"))
    )
    assert "<b>&" not in run._repr_html_() and "&lt;b&gt;" in run.trace(3)._repr_html_()
    assert "<img" not in run.trace(4)._repr_html_() and "<strong>b" in run.trace(4)._repr_html_()


def test_half_a_character_does_not_stop_an_import(tmp_path):
    rows = [
        {
            "question": "Why \ud83d?",
            "raw_output": trace_text(("a \ud83d b", "raises", "size")),
            "model": 5,
        }
    ]
    assert hypograph.import_file(write_rows(tmp_path / "in.jsonl", rows), "run").added == 1


@needs_data
def test_the_real_traces_import_with_few_bare_symbols(real_run):
    folder, reports = real_run
    assert [report.added for report in reports] == [100, 100]
    assert [failed["id"] for report in reports for failed in report.failures] == [7, 19]
    concepts = hypograph.list_concepts(folder)
    assert sum(is_local(concept["label"]) for concept in concepts) <= 0.06 * len(concepts)
    assert sum(len(concept["label"]) <= 3 for concept in concepts) <= 0.06 * len(concepts)
    assert not any(is_symbol(concept["label"]) for concept in concepts[:15])
