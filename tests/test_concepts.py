import csv
import itertools
import random

import pytest
from fake_server import LABELS, trace_text
from helpers import CASES, cli, graph_of, make_run

import hypograph
from hypograph.errors import InputError, RunError


def merged(folder, first, second, **options):
    run = make_run(
        folder,
        [(first, "raises", "unrelated outcome")],
        [(second, "raises", "unrelated outcome")],
        **options,
    )
    return len(graph_of(run)["nodes"]) == 2


def labels(run):
    return {node["label"]: node["aliases"] for node in graph_of(run)["nodes"]}


@pytest.mark.parametrize("name", ["concept-pairs.tsv", "concept-pairs-fresh.tsv"])
def test_no_wrong_merge_and_most_right_ones(tmp_path, name):
    pairs = list(csv.DictReader((CASES / name).read_text().splitlines(), delimiter="\t"))
    found = [
        pair
        for n, pair in enumerate(pairs)
        if merged(tmp_path / f"run{n}", pair["first"], pair["second"])
    ]
    assert [pair for pair in found if pair["expected"] == "different"] == []
    assert len(found) >= 0.95 * sum(pair["expected"] == "same" for pair in pairs)


def test_the_paper_preset_merges_by_threshold_alone(tmp_path):
    assert merged(tmp_path / "a", "high crosslink density", "low crosslink density", preset="paper")
    assert merged(tmp_path / "b", "T", "T", preset="paper")
    assert not merged(tmp_path / "c", "SelfHealing", "self-healing", preset="paper")
    with pytest.raises(RunError, match='preset "paper"'):
        hypograph.import_file("a.jsonl", "a", preset="careful")
    hypograph.rebuild("a", preset="careful")
    assert len(labels("a")) == 3


def test_one_symbol_may_mean_several_things(tmp_path):
    def defining(name):
        return trace_text(("T", "raises", "yield")).replace("<graph>\n", f"<graph>\n{name} (T). ")

    run = make_run(
        tmp_path / "run",
        defining("Throughput"),
        defining("Temperature"),
        *[[("T", "raises", "yield")]] * 2,
    )
    assert [node["id"] for node in graph_of(run)["nodes"]] == [
        "throughput",
        "yield",
        "temperature",
        "T #3",
        "T #4",
    ]
    assert labels(run)["throughput"] == ["T"]
    with pytest.raises(InputError, match="several concepts"):
        hypograph.merge_concepts(run, "temperature", "T")
    hypograph.merge_concepts(run, "temperature", "T #4")
    assert hypograph.list_concepts(run, "temperature")[0]["traces"] == [2, 4]


def test_decisions_survive_growth_and_rebuilding_and_can_be_undone(tmp_path):
    run = make_run(
        tmp_path / "run",
        [
            ("fracture toughness", "raises", "hydrogen bonds"),
            ("toughness of fracture tips", "raises", "hydrogen bonding"),
        ],
    )
    original = graph_of(run)
    cli("concepts", run, "--merge", "toughness of fracture tips", "fracture toughness")
    cli("concepts", run, "--split", "hydrogen bonding")
    cli("concepts", run, "--rename", "hydrogen bonds", "H bonds")
    assert set(labels(run)) == {"toughness of fracture tips", "H bonds", "hydrogen bonding"}
    for number in (2, 3, 1):
        hypograph.undo_decision(run, number)
    assert graph_of(run) == original
    hypograph.merge_concepts(run, "toughness of fracture tips", "fracture toughness")
    make_run(run, [("Fracture-Toughness", "lowers", "wear")])
    hypograph.rebuild(run)
    assert hypograph.list_concepts(run, "tips")[0]["traces"] == [1, 2]


def test_no_sequence_of_decisions_loses_a_mention(tmp_path):
    chance, names = random.Random(0), LABELS[:8]
    run = make_run(
        tmp_path / "run",
        *[[(a, f"acts {n}", b)] for n, (a, b) in enumerate(itertools.pairwise(names))],
    )
    steps = [
        lambda: hypograph.merge_concepts(run, *chance.sample(names, 2)),
        lambda: hypograph.split_concept(run, chance.choice(names)),
        lambda: hypograph.rename_concept(run, chance.choice(names), f"name {chance.random()}"),
        lambda: hypograph.undo_decision(run, chance.randint(1, 40)),
    ]
    for _ in range(150):
        try:
            chance.choice(steps)()
        except InputError:
            continue
        graph = graph_of(run)
        spellings = [
            text
            for node in graph["nodes"]
            for text in (node["label"], *node["aliases"])
            if text in names
        ]
        assert sorted(spellings) == sorted(names)
        assert sorted(edge["born"] for edge in graph["edges"]) == list(range(1, 8))


def test_a_doubtful_pair_is_suggested_and_opposites_are_not(tmp_path):
    edges = [
        ("crack growth rate", "raises", "crack growth speed"),
        ("high crosslink density", "raises", "low crosslink density"),
    ]
    suggested = hypograph.suggest_merges(make_run(tmp_path / "run", edges))
    assert [(pair["first"], pair["second"]) for pair in suggested] == [
        ("crack growth rate", "crack growth speed")
    ]
