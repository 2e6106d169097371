"""The baselines: each job as one would first write it, on sentence-transformers and NetworkX.

As a script, it runs one of them in a fresh process: plain.py NAME ARGUMENT...
"""

import itertools
import json
import re
import sys
from collections import Counter
from functools import cache

import networkx as nx
import numpy as np


@cache
def encoder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


def embed(texts):
    return encoder().encode(texts, normalize_embeddings=True)


def texts_in(path):
    with open(path) as file:  # noqa: PTH123
        return [json.loads(line)["raw_output"] for line in file]


def graph_in(text):
    try:
        found = json.loads(re.search("<graph_json>(.*?)</graph_json>", text, re.S)[1])
        return [n["id"] for n in found["nodes"]], [
            (e["source"], e.get("relation", ""), e["target"]) for e in found["edges"]
        ]
    except (TypeError, KeyError, ValueError):
        return [], []


def merge(graph, vectors, text):
    nodes, edges = graph_in(text)
    names = {}
    for label in dict.fromkeys(nodes + [end for s, _, t in edges for end in (s, t)]):
        vector = embed(label)
        cosine, nearest = max(
            ((float(vector @ v), name) for name, v in vectors.items()), default=(0, "")
        )
        names[label] = nearest if cosine >= 0.85 else label
        vectors.setdefault(names[label], vector)
        graph.add_node(names[label])
    graph.add_edges_from((names[s], names[t], {"relation": relation}) for s, relation, t in edges)


def importing(path):
    graph, vectors = nx.DiGraph(), {}
    for text in texts_in(path):
        merge(graph, vectors, text)


def ideation(path, iterations, out):
    """The paper's loop: exact betweenness, and GraphML written twice, in every iteration."""
    graph, vectors = nx.DiGraph(), {}
    for text in itertools.islice(itertools.cycle(texts_in(path)), int(iterations)):
        merge(graph, vectors, text)
        nx.betweenness_centrality(graph.to_undirected())
        for _ in range(2):
            nx.write_graphml(graph, out)


def rewards(path):
    for text in texts_in(path):
        nodes, edges = graph_in(text)
        if not nodes:
            continue
        vectors = embed(nodes + [" ".join(edge) for edge in edges if edge[1]])
        (vectors @ vectors.T).mean()
        graph = nx.DiGraph([(s, t) for s, _, t in edges if s in nodes and t in nodes])
        graph.add_nodes_from(nodes)
        if nx.is_directed_acyclic_graph(graph):
            nx.dag_longest_path_length(graph)
        elif nx.is_weakly_connected(graph):
            nx.diameter(graph.to_undirected())


def traces(*paths):
    """Only the embedding: each response's sentences, then its parts and its answer as wholes."""
    for text in (text for path in paths for text in texts_in(path)):
        text = re.sub("<graph_json>.*?</graph_json>", "", text, flags=re.S)
        parts = [part for part in re.split(r"</?\w+>", text) if part.strip()]
        embed([s for part in parts for s in re.split(r"(?<=[.!?])\s+|\n+", part) if s.strip()])
        embed(parts)


def analyses(links, born, vectors, last):
    """`links` are (source, relation, target, born). The draws are as many as ours."""
    random, graph = np.random.default_rng(0), nx.empty_graph(len(born))
    for a, _, b, time in links:
        if a != b and not graph.has_edge(a, b):
            graph.add_edge(a, b, born=time)
    cosines = vectors @ vectors.T
    pairs = cosines[np.triu_indices(len(born), 1)]
    below = pairs.mean() - pairs.std()

    def recombinations(g):
        return {
            (a, b)
            for m in g
            for a, b in itertools.combinations(sorted(g[m]), 2)
            if cosines[a, b] < below and not g.has_edge(a, b)
        }

    def until(mark):
        return nx.Graph((a, b) for a, b, time in graph.edges(data="born") if time <= mark)

    def rewired():
        return nx.double_edge_swap(graph.copy(), 2 * len(graph.edges), 100 * len(graph.edges))

    def modularity(g):
        return nx.community.modularity(g, nx.community.louvain_communities(g))

    for mark in np.linspace(last / 40, last, 40):
        vectors[born <= mark].var(axis=0).sum()
        recombinations(until(mark))
    for mark in np.linspace(last / 30, last, 30):
        modularity(until(mark))
    for _ in range(10):
        recombinations(rewired())
    for _ in range(100):
        modularity(rewired())
    for _ in range(500):
        shuffled = random.permutation(vectors)
        np.mean([shuffled[a] @ shuffled[b] for a, b in graph.edges])
    onward = {node: [] for node in graph}
    for at, link in enumerate(links):
        onward[link[0]].append(at)
    for _ in range(200):
        names = random.permutation([link[1] for link in links]).tolist()
        Counter(
            (names[i], names[j])
            for i, link in enumerate(links)
            for j in onward[link[2]]
            if links[j][2] != link[0]
        )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
