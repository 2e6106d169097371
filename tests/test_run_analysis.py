import itertools
import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from helpers import cli

import hypograph
from hypograph.analysis import bridges, nulls, scaling
from hypograph.graph.geometry import CosineSpread
from hypograph.graph.idea_graph import IdeaGraph, Link
from hypograph.graph.network import Network
from hypograph.models.embedder import unit

LAST = 50


def network_of(graph, random):
    node_born = np.sort(random.integers(1, LAST, len(graph)))
    edges = np.sort(np.array(graph.edges), axis=1)
    born = np.minimum(node_born[edges[:, 1]] + random.integers(0, 20, len(edges)), LAST)
    order = np.argsort(born, kind="stable")
    return Network(node_born, edges[order], born[order])


def links_of(graph, relations):
    return IdeaGraph(
        [],
        [
            Link(a, relation, b, [1])
            for (a, b), relation in zip(graph.edges(), relations, strict=True)
        ],
        [],
    )


@pytest.fixture(params=range(3))
def world(request):
    random = np.random.default_rng(request.param)
    graph = nx.powerlaw_cluster_graph(70, 2, 0.3, seed=request.param)
    return graph, network_of(graph, random), unit(random.normal(size=(70, 8)) + 0.4), random


@pytest.mark.parametrize("tight", [False, True], ids=["roomy", "in blocks and passes"])
def test_scaling_equals_brute_force(world, tight, monkeypatch):
    graph, network, vectors, random = world
    if tight:
        monkeypatch.setattr(bridges, "_BLOCK", 16)
        monkeypatch.setattr(bridges, "_PAIRS_A_PASS", 300)
    cosines = vectors @ vectors.T
    pairs = cosines[np.triu_indices(70, 1)]
    assert CosineSpread.of(vectors) == pytest.approx((pairs.mean(), pairs.std()), abs=1e-6)
    born = {
        frozenset(edge): time
        for edge, time in zip(network.edges.tolist(), network.edge_born, strict=True)
    }
    bridged = {
        (a, b): min(max(born[frozenset((a, m))], born[frozenset((m, b))]) for m in shared)
        for a, b in itertools.combinations(range(70), 2)
        if not graph.has_edge(a, b) and (shared := list(nx.common_neighbors(graph, a, b)))
    }
    assert set(map(tuple, bridges.bridged_pairs(network, 10**6).tolist())) == set(bridged)
    assert set(map(tuple, bridges.bridged_pairs(network, 200).tolist())) < set(bridged)
    rows = scaling.scaling(network, vectors, vectors[0], LAST, random)
    assert len(rows) == 40 and rows[-1]["recombinations"] > 20
    for row in rows[5:]:
        alive = vectors[network.node_born <= row["iteration"]]
        surprising = sum(
            time <= row["iteration"] and cosines[pair] < pairs.mean() - pairs.std()
            for pair, time in bridged.items()
        )
        expected = (len(alive), alive.var(axis=0).sum(), (1 - alive @ vectors[0]).max(), surprising)
        assert [
            row[key] for key in ("concepts", "volume", "reach", "recombinations")
        ] == pytest.approx(expected, abs=1e-5)


def test_growth_equals_brute_force(world):
    graph, network, vectors, _ = world
    born = network.node_born
    distance = {
        n: 1 - vectors[n] @ unit(vectors[born < born[n]].mean(axis=0))
        for n in range(70)
        if born[n] > born[0]
    }
    median, grown, closing = np.median(list(distance.values())), nx.empty_graph(70), []
    for (a, b), time in zip(network.edges.tolist(), network.edge_born, strict=True):
        closing += [(time, 1 - vectors[a] @ vectors[b])] * nx.has_path(grown, a, b)
        grown.add_edge(a, b)
    for row in scaling.growth(network, vectors, vectors[0], LAST):
        within = range(row["iteration"] - 1, row["iteration"] + 1)
        here = [value for n, value in distance.items() if born[n] in within]
        spans = [span for time, span in closing if time in within]
        from_seed = [1 - vectors[n] @ vectors[0] for n in range(70) if born[n] in within]
        assert (row["novel"], row["infill"]) == (
            sum(v > median for v in here),
            sum(v <= median for v in here),
        )
        assert row["recombination_edges"] == len(spans)
        assert row["recombination_distance"] == (
            pytest.approx(np.mean(spans), abs=1e-5) if spans else None
        )
        assert row["seed_median"] == (
            pytest.approx(np.median(from_seed), abs=1e-5) if from_seed else None
        )
    early = nx.Graph(network.until(LAST // 2).edges.tolist()).degree
    late = {
        str(n)
        for n in range(70)
        if born[n] <= LAST / 2 and 2 * dict(early).get(n, 0) < graph.degree[n]
    }
    assert {
        row["concept"]
        for row in scaling.late_bloomers(network, list(map(str, range(70))), LAST, 70)
    } == late


def test_modularity_matches_networkx_and_rewiring_keeps_degrees(world):
    graph, network, _, random = world
    for method in ("louvain", "greedy"):
        labels = network.communities(method)
        groups = [set(np.flatnonzero(labels == label)) for label in set(labels)]
        assert network.modularity(labels) == pytest.approx(nx.community.modularity(graph, groups))
        assert network.modularity(labels) > 0.4
    rewired = nx.Graph(network.rewired(random).edges.tolist())
    assert dict(rewired.degree) == dict(graph.degree) and not nx.number_of_selfloops(rewired)
    assert sum(graph.has_edge(*edge) for edge in rewired.edges) < 0.3 * len(graph.edges)


def test_motif_counts_equal_brute_force():
    random = np.random.default_rng(0)
    graph = nx.MultiDiGraph(random.integers(0, 12, (90, 2)).tolist())
    links = links_of(graph, random.choice(list("abc"), 90).tolist())
    proper = [link for link in links.links if link.source != link.target]
    expected = Counter(
        (x.relation, y.relation)
        for x in proper
        for y in proper
        if x.target == y.source and x.source != y.target
    )
    assert {
        (row["first"], row["second"]): row["observed"] for row in nulls.motif_null(links, random, 5)
    } == expected


def test_planted_structure_is_found():
    random = np.random.default_rng(0)
    graph = nx.planted_partition_graph(4, 20, 0.4, 0.01, seed=0)
    network = network_of(graph, random)
    vectors = unit(np.eye(4).repeat(20, axis=0) + 0.3 * random.normal(size=(80, 4)))
    assert len(set(network.communities())) == 4
    assert nulls.modularity_null(network, "louvain", 0, random)["p"] == 1 / 101
    assert nulls.homophily_null(network, vectors, random)["p"] == 1 / 501
    assert nulls.pair_comparison(network, vectors, random)["tests"][1]["p"] < 1e-6
    chains = nx.DiGraph([(3 * n + step, 3 * n + step + 1) for n in range(40) for step in (0, 1)])
    (motif,) = nulls.motif_null(links_of(chains, ["causes", "limits"] * 40), random)
    assert (motif["first"], motif["second"], motif["family_p"]) == ("causes", "limits", 1 / 201)


def test_unstructured_graphs_are_significant_no_more_than_by_chance():
    alarms = Counter()
    for seed in range(40):
        random = np.random.default_rng(seed)
        graph = nx.gnm_random_graph(60, 130, seed=seed)
        network, vectors = network_of(graph, random), unit(random.normal(size=(60, 8)))
        alarms["modularity"] += (
            nulls.modularity_null(network, "louvain", 0, random, 39)["p"] <= 0.05
        )
        alarms["homophily"] += nulls.homophily_null(network, vectors, random, 39)["p"] <= 0.05
        motifs = nulls.motif_null(
            links_of(graph, random.choice(list("abcde"), 130).tolist()), random, 39
        )
        alarms["motifs"] += any(row["family_p"] <= 0.05 for row in motifs)
    # Two of forty are expected; seven or more have a chance of 1 in 300.
    assert max(alarms.values()) < 7


def test_runs_overlay_and_results_are_seeded(served, tmp_path):
    for strategy in ("frontier", "leap"):
        hypograph.ideate("foams $x$", strategy, strategy=strategy, iterations=12, settings=served())
    results = json.loads(cli("analyze", "run", "frontier", "leap", "--out", "out", "--json").stdout)
    assert results == hypograph.analyze_run(["frontier", "leap"])
    assert results[0]["scaling"][-1]["tokens"] == 12 * 150
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert {
        f"{name}.{kind}" for name in ("scaling", "growth", "map") for kind in ("png", "svg", "csv")
    } <= written
