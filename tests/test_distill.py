import itertools

import pytest
from fake_server import Answer, default_reply, schema_of, trace_text
from helpers import PAPER, SMALL, needs_data, read_rows, write_rows

import hypograph
from hypograph.errors import InputError, ModelError
from hypograph.trace import parse, read_strictly, render
from hypograph.training.condense import condense
from hypograph.training.data import read_rows as read_training_rows
from hypograph.training.distill import _token_counter

PASSAGE = "Pores concentrate stress and so weaken a ceramic of kind {}. " * 6


def teacher(body):
    shallow = "one to three sentences" in body["messages"][-1]["content"]
    return "It just does. Truly. Yes. Indeed." if shallow else default_reply(body)


def test_documents_become_records_and_a_stopped_job_resumes(server, served, tmp_path):
    (tmp_path / "docs").mkdir()
    for number in range(6):
        (tmp_path / "docs" / f"{number}.md").write_text(PASSAGE.replace("{}", str(number % 5)))
    settings, calls = served(mode=None, concurrency=1), itertools.count()
    server.reply = lambda body: teacher(body) if next(calls) != 7 else Answer(status=401, raw="{}")
    with pytest.raises(ModelError):
        hypograph.distill(["docs"], "out.jsonl", settings=settings)
    report = hypograph.distill(["docs"], "out.jsonl", settings=settings)
    assert (report.written, report.dropped) == (5, {"duplicate question": 1})
    assert len(server.bodies) == 5 * 3 + 1
    first = read_rows("out.jsonl")[0]
    assert {"prompt", "answer", "chosen", "rejected", "teacher_graph_json"} <= first.keys()
    assert first["rejected"] == "It just does. Truly. Yes."
    assert (
        sum("Pores concentrate" in str(body) and not schema_of(body) for body in server.bodies) >= 5
    )


def test_dropped_rows_are_counted_by_reason(tmp_path):
    good = trace_text(("pore size", "lowers", "strength"))
    texts = {"a": good, "A!": good, "b": "No graph.", "c": good.removesuffix("So it follows.")}
    rows = [{"question": q, "raw_output": text, "rejected": "No."} for q, text in texts.items()]
    report = hypograph.distill([write_rows(tmp_path / "in.jsonl", rows)], "out.jsonl")
    assert report.dropped == {"duplicate question": 1, "graph does not parse": 1, "empty answer": 1}
    with pytest.raises(InputError, match="does not fit"):
        hypograph.distill(["in.jsonl"], "out.jsonl", budget=10, tokenizer=SMALL)
    assert len(read_rows("out.jsonl")) == 1


def test_a_table_is_read_from_its_header(served, tmp_path):
    (tmp_path / "in.csv").write_text(f"Abstracts, 2026\nsep=;\n\nDOI;Abstract;\n1;{PASSAGE};\n")
    assert hypograph.distill(["in.csv"], "out.jsonl", settings=served(mode=None)).written == 1


@pytest.mark.parametrize(
    ("patterns", "kept"),
    [
        ("Pores → stress → cracks → failure", "Pores leads to stress."),
        ("Pores -> stress -> cracks. The worst flaw decides.", "The worst flaw decides."),
    ],
)
def test_a_condensed_trace_has_no_chain_of_arrows(patterns, kept):
    whole = parse(trace_text(("pore size", "lowers", "strength")))
    padded = whole.phases | {"patterns": patterns, "brainstorm": "Pores are flaws. " * 500}
    short = condense(parse(render(padded, whole.graph, "So.")), 2000, len)
    assert parse(short).phases["patterns"] == kept


def test_a_streamed_data_set_is_read_lazily_in_the_authors_shape(monkeypatch):
    datasets = pytest.importorskip("datasets")
    chosen = [{"role": "assistant", "content": trace_text(("pore size", "lowers", "strength"))}]
    rows = (
        {"prompt": f"Why {n}?", "chosen": chosen, "rejected": "No.", "answer": "So."}
        for n in itertools.count()
    )
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: itertools.islice(rows, 50))
    assert hypograph.distill(["hf:some/set"], "out.jsonl", limit=3).written == 3
    assert (
        read_training_rows("hf:some/set", ("prompt", "chosen"))[0]["chosen"] == chosen[0]["content"]
    )


@needs_data
def test_condensed_real_traces_fit_and_stay_whole():
    count = _token_counter(SMALL)
    traces = [
        parse(row["raw_output"], row["question"])
        for row in read_rows(PAPER / "graph_8b.jsonl")[:30]
    ]
    condensed = [text for trace in traces if (text := condense(trace, 400, count))]
    assert len(condensed) >= 28
    for text in condensed:
        trace = parse(text)
        assert count(text) <= 400 and read_strictly(text).graph.edges
        assert all(trace.phases.values()) and trace.answer and not trace.repairs
