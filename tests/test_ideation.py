import asyncio
import resource
import signal
import subprocess

import networkx as nx
import numpy as np
import pytest
from fake_server import Answer, default_reply, trace_text
from helpers import cli, command, graph_of, make_run, wait_until

import hypograph
from hypograph.errors import ModelError, RunError
from hypograph.ideation.betweenness import betweenness

STRATEGIES = ["frontier", "novelty", "leap", "converse"]


def records(run="run"):
    with hypograph.Run(run) as opened:
        return list(opened.records())


def ideate_arguments(server, *more):
    return ("ideate", "foams", "--out", "run", "--base-url", server.url, "--mode", "native", *more)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_asks_new_questions_on_the_topic(server, served, strategy):
    def reply(body):
        asked = body["messages"][-1]["content"]
        return (
            f"What of case {len(server.bodies)}?"
            if "Latest answer" in asked
            else default_reply(body)
        )

    server.reply = reply
    hypograph.ideate(
        "foams", "run", strategy=strategy, iterations=12, settings=served(concurrency=3)
    )
    hypograph.ideate("foams", "run", iterations=25, settings=served(concurrency=3))
    traces = records()
    assert len({trace["question"] for trace in traces}) == len(traces) == 25
    assert len(server.bodies) == (50 if strategy == "converse" else 25)
    assert all(
        "foams" in trace["question"] and trace["settings"]["strategy"] == strategy
        for trace in traces
    )
    assert sum(0 < (trace["parent"] or 0) < trace["id"] for trace in traces) > 15


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_run_never_runs_out_of_questions(server, served, strategy):
    server.reply = lambda body: trace_text(("T", "raises", "X"))
    assert (
        hypograph.ideate(
            "foams", "run", strategy=strategy, iterations=160, settings=served()
        ).iterations
        == 160
    )
    assert len({trace["question"] for trace in records()}) == 160


def test_frontier_asks_leaves_first_and_the_hub_too(server, served):
    star = [
        ("cell wall", "raises", leaf)
        for leaf in ("stiffness", "density", "damping", "opacity", "cost")
    ]
    server.reply = lambda body: trace_text(*star)
    hypograph.ideate("foams", "run", iterations=5, settings=served(concurrency=1))
    assert ["cell wall" in question for question in server.questions()] == [False] * 4 + [True]


def test_novelty_asks_about_the_outlier(server, served):
    server.reply = lambda body: trace_text(
        ("pore size", "raises", "pore volume"), ("pore shape", "raises", "violin music")
    )
    hypograph.ideate(
        "foams", "run", strategy="novelty", iterations=2, settings=served(concurrency=1)
    )
    assert "violin music" in server.questions()[1]


@pytest.mark.parametrize("seed", range(5))
def test_betweenness_matches_networkx(seed):
    graph = nx.gnm_random_graph(50, 65, seed=seed)
    expected = nx.betweenness_centrality(graph, normalized=False)
    assert betweenness(np.array(graph.edges), 50, 0) / 2 == pytest.approx(
        [expected[n] for n in range(50)]
    )


def test_another_topic_or_embedder_is_refused_by_name(served):
    hypograph.ideate("foams", "run", iterations=1, settings=served())
    with pytest.raises(RunError, match='topic "foams", not "gels"'):
        hypograph.ideate("gels", "run", settings=served())
    with pytest.raises(RunError, match=r'embedder .*MiniLM.*, not "other"'):
        hypograph.ideate("foams", "run", settings=served(embedder="other"))


@pytest.mark.parametrize("answer", [Answer(None), "No graph here."], ids=["empty", "graphless"])
def test_failures_in_a_row_stop_a_run_that_can_then_resume(server, served, answer):
    server.reply = lambda body: answer
    with pytest.raises(ModelError, match="5 failures in a row"):
        hypograph.ideate("foams", "run", settings=served(concurrency=1))
    assert graph_of("run")["nodes"] == []
    server.reply = default_reply
    summary = hypograph.ideate("foams", "run", iterations=8, settings=served())
    assert (summary.iterations, summary.failed_calls + summary.failed_iterations) == (8, 5)


def test_minutes_end_a_run(server, served):
    server.delay = 0.2
    assert hypograph.ideate("foams", "run", minutes=0.01, settings=served()).stopped_by == "minutes"


def test_an_imported_run_can_grow(served, tmp_path):
    run = make_run(tmp_path / "run", [("cell wall", "raises", "stiffness")])
    hypograph.ideate("foams", run, iterations=3, settings=served())
    assert len(records()) == 4


def test_ctrl_c_stops_cleanly(server):
    server.delay = 0.05
    with subprocess.Popen(
        command(*ideate_arguments(server, "--iterations", 9999)),
        stderr=subprocess.PIPE,
        text=True,
        # A test run started in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(server.bodies) > 8)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert "resumes" in said and "Traceback" not in said
    assert len(records()) >= 4


def test_a_full_disk_is_named_and_loses_nothing(server):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    arguments = ideate_arguments(server, "--iterations", 60)
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, preexec_fn=small_disk
    )
    assert done.returncode == 1 and "disk" in done.stderr and "Traceback" not in done.stderr
    kept = records()
    cli(*arguments)
    assert kept and records()[: len(kept)] == kept and len(records()) == 60


def test_the_api_works_inside_a_running_loop(served):
    async def notebook_cell():
        return hypograph.ask("Why?", settings=served())

    assert asyncio.run(notebook_cell()).graph.edges
