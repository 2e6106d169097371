"""The edges of a guided trace.

A small model states causes well in prose and picks them badly from a list, often reversing a sign
that it has just written. So its sentences decide wherever they can be read.
"""

import re
from collections import Counter
from collections.abc import Sequence

from hypograph.trace import Edge, Graph, Node
from hypograph.trace.claims import read_claims
from hypograph.trace.relations import SIGN_VERBS
from hypograph.trace.sentences import sentences


def stated_edges(terms: Sequence[str], texts: Sequence[str]) -> list[Edge]:
    return [
        Edge(terms[claim.cause], SIGN_VERBS[claim.sign], terms[claim.effect])
        for text in texts
        for sentence in sentences(re.sub(r"\s*\([^)]*\)", "", text))
        for claim in read_claims(sentence, terms)
        if not claim.negated
    ]


def statements(terms: Sequence[str]) -> dict[str, Edge]:
    """Every sentence that a model may choose, with the edge that it means.

    Without "increases with", a model that thinks from effect to cause is forced to say the reverse.
    """
    choices = {}
    for cause in terms:
        for effect in (term for term in terms if term != cause):
            for sign, verb in SIGN_VERBS.items():
                choices[f"{cause} {verb} {effect}"] = edge = Edge(cause, verb, effect)
                if sign:
                    choices[f"{effect} {verb} with {cause}"] = edge
    return choices


def outcomes(edges: Sequence[Edge]) -> list[str]:
    """The main effect in each connected group of terms, the largest group first."""
    groups: list[list[str]] = []
    for source, _, target in edges:
        touched = [group for group in groups if source in group or target in group]
        joined = dict.fromkeys([term for group in touched for term in group] + [source, target])
        groups = [group for group in groups if group not in touched] + [list(joined)]
    causes, effects = Counter(e.source for e in edges), Counter(e.target for e in edges)
    return [
        max(reversed(group), key=lambda term: effects[term] - 2 * causes[term])
        for group in sorted(groups, key=len, reverse=True)
    ]


def graph_of(edges: Sequence[Edge]) -> Graph:
    """The first signed reading of each pair of terms stands."""
    kept: dict[frozenset[str], Edge] = {}
    for edge in edges:
        earlier = kept.setdefault(frozenset((edge.source, edge.target)), edge)
        if earlier == edge._replace(relation=SIGN_VERBS[0]):
            kept[frozenset((edge.source, edge.target))] = edge
    terms = dict.fromkeys(end for source, _, target in kept.values() for end in (source, target))
    return Graph([Node(term, term) for term in terms], list(kept.values()))
