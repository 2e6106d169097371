import json

import matplotlib
import numpy as np
import pytest
from fake_server import Answer, default_reply, schema_of, trace_text
from helpers import DATA, PAPER, cli, needs_data, read_rows, write_rows
from matplotlib.figure import Figure

import hypograph
from hypograph.analysis.diversity import diversity, four_chunks
from hypograph.evaluation.answers import read_questions
from hypograph.evaluation.questions import CATEGORIES, find_sections
from hypograph.papers.documents import read_pages

PAPER_TEXT = (
    "# Foams {}\n\ndoi:10.1234/abc.\n\n## Abstract\nFoams break. \n\n## 2. "
    "Methods\nSecret.\n\n## 3 Results and Discussion\n### Pores\n"
    + "Pores matter. " * 30
    + "\n\n## Funding\nNone."
)


def test_build_is_balanced_keeps_the_draft_and_resumes(server, served, tmp_path):
    (tmp_path / "papers").mkdir()
    for number in range(5):
        (tmp_path / "papers" / f"{number}.md").write_text(PAPER_TEXT.format(number))
    (tmp_path / "papers" / "short.md").write_text("Too short.")
    for _ in range(2):
        report = hypograph.build_benchmark("papers", "out.jsonl", balanced=True, settings=served())
    rows = read_rows("out.jsonl")
    assert [row["question_type"] for row in rows] == list(CATEGORIES)
    assert (rows[0]["paper_title"], rows[0]["doi"], rows[0]["refined"]) == (
        "Foams 0",
        "10.1234/abc",
        False,
    )
    assert list(report.skipped) == ["short.md"] and len(server.bodies) == 10
    shown = " ".join(server.questions())
    assert "Pores matter" in shown and "Secret" not in shown and "Funding" not in shown


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", "Why, A?\n\nWhy B?\n"),
        ("q.md", "# My questions\n\n1. Why, A?\n---\n- Why B?\n"),
        ("q.txt", "```text\nWhy, A?\nWhy B?\n```\n"),
        ("q.csv", '```csv\nQuestion\n"Why, A?"\nWhy B?\n```'),
        ("q.csv", "Question;\nWhy, A?;\nWhy B?;\nTotal;2\n"),
        ("q.json", '```json\n[{"question": "Why, A?"}, {"question": "Why B?"}]\n```\n'),
        ("q.csv", 'Question\n"Why, A?"\nWhy B?\n'),
        ("q.json", '[{"question": "Why, A?"}, {"question": "Why B?"}]'),
    ],
)
def test_questions_come_in_several_forms(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_questions(name) == [
        {"id": 1, "question": "Why, A?"},
        {"id": 2, "question": "Why B?"},
    ]


def test_a_report_reads_a_table_as_r_and_spreadsheets_save_it(tmp_path):
    (tmp_path / "r.csv").write_text(
        "Question;Raw output;Question type;Error;Reasoning quality score;Intellectual depth score;"
        "Reasoning traceability score;Overall score\n"
        "A?;Yes;cross_domain;NA;4;4;4;4\n"
        "B?;Yes; Cross Domain.;NA;7;7;7;7,0\n"
        "C?;Yes;cross_domain;NA;1;#N/A;1;1\n"
        "Average;;;;4;5,5;4;4\n"
    )
    [model] = hypograph.compare_models(["r.csv"])["models"]
    assert (model["questions"], model["judge_failures"], model["answer_failures"]) == (3, 1, 0)
    assert {kind: of["mean"] for kind, of in model["categories"].items()} == {"cross_domain": 5.5}


def test_failures_are_recorded_counted_and_tried_again(server, served, tmp_path):
    def reply(body):
        asked = body["messages"][-1]["content"]
        if schema_of(body):
            return "nonsense" if "unjudgeable" in asked else default_reply(body)
        return (
            Answer("<think>so", finish="length", usage=(5, 8000))
            if asked == "long"
            else default_reply(body)
        )

    (tmp_path / "q.txt").write_text("fine\nlong\nunjudgeable")
    server.reply = reply
    rows = hypograph.run_benchmark("q.txt", "out.jsonl", thinking=False, settings=served())
    assert [(row["overall_score"], row["error"], bool(row["judge_error"])) for row in rows] == [
        (5, None, False),
        (None, "cut off", False),
        (None, None, True),
    ]
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False}
    (model,) = json.loads(cli("benchmark", "report", "out.jsonl", "--json").stdout)["models"]
    assert (model["overall"], model["judge_failures"], model["answer_failures"]) == (5, 1, 1)
    server.reply, server.bodies[:] = default_reply, []
    assert (
        hypograph.run_benchmark("q.txt", "out.jsonl", thinking=False, settings=served())[2][
            "overall_score"
        ]
        == 5
    )
    assert len(server.bodies) == 1


def test_only_the_default_rubric_sees_the_answer(server, served, tmp_path):
    write_rows(
        tmp_path / "in.jsonl",
        [{"question": "Why?", "raw_output": trace_text(("a b", "raises", "c d"), answer="Zebra.")}],
    )
    for preset in ("fair", "paper"):
        hypograph.run_benchmark("in.jsonl", f"{preset}.jsonl", preset=preset, settings=served())
    assert ["Zebra" in asked for asked in server.questions()] == [True, False]


def test_gains_are_paired_by_question(tmp_path):
    def results(name, scores):
        names = [
            f"{metric}_score"
            for metric in (
                "reasoning_quality",
                "intellectual_depth",
                "reasoning_traceability",
                "overall",
            )
        ]
        return write_rows(
            tmp_path / name,
            [
                {"question": q, "raw_output": "A", "summary": "s"} | dict.fromkeys(names, s)
                for q, s in scores.items()
            ],
        )

    files = results("new.jsonl", {"a": 3, "b": 9, "c": 10}), results("old.jsonl", {"b": 7, "a": 1})
    gain = hypograph.compare_models(files, "out")["gains"][-1]
    assert (gain["mean"], gain["low"], gain["high"], gain["n"], gain["relative"]) == (
        2,
        2,
        2,
        2,
        0.5,
    )


@needs_data
def test_the_published_table_and_diversity_are_reproduced():
    names = ("graph_8b", "qwen_8b_no_thinking", "graph_3b", "llama_3b")
    models = hypograph.compare_models([PAPER / f"{name}.jsonl" for name in names])["models"]
    found = [
        (m["overall"], m["judge_failures"], m["overall_with_failures_as_zero"]) for m in models
    ]
    assert np.array(found) == pytest.approx(
        np.array([(6.691, 7, 6.223), (3.506, 5, 3.331), (4.599, 6, 4.323), (2.981, 9, 2.713)]),
        abs=6e-4,
    )
    counts = json.loads((PAPER / "graph_8b_synthesis_vectors.json").read_text())
    rows = np.split(
        np.load(PAPER / "graph_8b_synthesis_vectors.npy"), np.cumsum(counts["sentence_counts"])[:-1]
    )
    assert np.mean(
        [diversity(chunks) for row in rows if (chunks := four_chunks(row))]
    ) == pytest.approx(0.425668, abs=1e-6)


@needs_data
def test_sections_are_found_in_a_real_pdf():
    sections = find_sections("\n".join(read_pages(DATA / "papers" / "molecular-explanations.pdf")))
    assert 500 < len(sections["abstract"]) < 2000 < len(sections["conclusion"]) < 9000


def test_a_pdf_gives_its_title_without_its_authors(served, tmp_path):
    figure = Figure()
    lines = [("Journal of Foams 12", 8), ("Why pores", 20), ("weaken foams", 20), ("A. Name", 10)]
    for row, (text, size) in enumerate(lines + [("Pores gather stress until walls crack.", 9)] * 8):
        figure.text(0.1, 0.9 - 0.07 * row, text, size=size)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(tmp_path / "paper.pdf")
    hypograph.build_benchmark("paper.pdf", "out.jsonl", settings=served())
    assert read_rows("out.jsonl")[0]["paper_title"] == "Why pores weaken foams"


def test_trace_analyses_find_what_is_planted_and_embed_once(tmp_path):
    subjects = [
        "Violins resonate {}.",
        "Glaciers melt {}.",
        "Taxes rise {}.",
        "Pores weaken foams {}.",
    ]

    def prose(subject):
        return " ".join(subject.format(way) for way in ("slowly", "often", "today"))

    phases = dict(zip(hypograph.trace.PHASES, map(prose, subjects), strict=True))
    # The answer matches its synthesis only past the point where an embedder would cut.
    answer = "Violins resonate slowly. " * 70 + "Pores weaken foams badly. " * 200
    structured = hypograph.trace.render(phases, hypograph.trace.Graph(), answer)
    plain = f"<think>{' '.join(s.format(n) for n in range(5) for s in subjects)}</think>Yes it is."
    files = [
        write_rows(tmp_path / f"{name}.jsonl", [{"question": q, "raw_output": text} for q in "ab"])
        for name, text in (("graph", structured), ("plain", plain))
    ]
    result = hypograph.analyze_traces(files, "out")
    graph, chunks = result["diversity"][:2]
    assert graph["diversity"]["mean"] > 1.5 * graph["shuffled"]["mean"]
    assert chunks["size_matched"]["mean"] > 1.2 * chunks["diversity"]["mean"]
    assert [(table["share"], table["chance"]) for table in result["backtracking"][:2]] == [
        (1, 0.25),
        (1, pytest.approx(4 / 6)),
    ]
    assert result["embedded"] > 0 == hypograph.analyze_traces(files)["embedded"]


def test_ablation_tells_a_used_graph_from_an_unused_synthesis(server, served, tmp_path):
    traces = [
        trace_text((cause, "raises", effect))
        for cause, effect in (("pore size", "damping"), ("tariff", "inflation"))
    ]
    write_rows(
        tmp_path / "in.jsonl",
        [{"question": f"Why {n}?", "raw_output": text} for n, text in enumerate(traces)],
    )
    server.reply = lambda body: (
        body["messages"][0]["content"].partition("Graph:\n")[2].split("\n")[0] or "No idea."
    )
    change = {
        row["condition"]: row["beyond_resampling"]["mean"]
        for row in hypograph.ablate("in.jsonl", "out", settings=served())["conditions"]
    }
    assert min(change["graph removed"], change["graph swapped"]) > 0.5
    assert change["synthesis removed"] == pytest.approx(0, abs=1e-5)
