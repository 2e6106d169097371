"""The user's last word on concepts: list, merge, split, rename and undo."""

import difflib
import json
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from hypograph.errors import InputError
from hypograph.files import PathLike
from hypograph.graph.grouping import Grouping, Term
from hypograph.graph.identity import PAPER_THRESHOLD
from hypograph.graph.run import Run
from hypograph.graph.store import Store
from hypograph.graph.wording import contrasts, wording
from hypograph.trace.notation import clean_label

_BLOCK = 1024


def list_concepts(run: PathLike, search: str = "") -> list[dict[str, Any]]:
    """The concepts whose label or an alias holds `search`, the best connected first."""
    with Run(run) as opened:
        graph = opened.graph()
    found = [
        concept.to_dict() | {"links": degree, "traces": concept.traces}
        for concept, degree in zip(graph.concepts, graph.degrees(), strict=True)
        if search.casefold() in "\n".join([concept.id, *concept.aliases]).casefold()
    ]
    return sorted(found, key=lambda concept: -concept["links"])


def suggest_merges(run: PathLike, top: int = 20) -> list[dict[str, Any]]:
    """Pairs that may be one thing but were kept apart, the most alike first."""
    with Run(run) as opened:
        graph, grouping = opened.graph(), Grouping(opened.store)
        vectors = opened.vectors(graph)
        splits = opened.store.rows(
            "SELECT terms FROM decisions WHERE action = 'split' AND NOT undone"
        )
    settled = {
        frozenset(graph.concept_of[grouping.index[key]] for key in keys if key in grouping.index)
        for keys in ([(label, scope) for label, scope in json.loads(row[0])] for row in splits)
    }
    # One letter means nothing outside its trace, while an undefined "DNA" probably does.
    places = np.flatnonzero([not c.local or len(c.label) > 2 for c in graph.concepts])
    vectors, pairs = vectors[places], []
    for start in range(1, len(places), _BLOCK):
        cosines = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        cosines[:, start:] = np.tril(cosines[:, start:], -1)
        for row, column in enumerate(cosines.argmax(axis=1)):
            if cosines[row, column] >= PAPER_THRESHOLD:
                pairs.append((float(cosines[row, column]), places[column], places[start + row]))
    suggestions: list[dict[str, Any]] = []
    for cosine, *pair in sorted(pairs, key=lambda pair: -pair[0]):
        first, second = (graph.concepts[place] for place in pair)
        if frozenset(pair) in settled or contrasts(wording(first.label), wording(second.label)):
            continue
        if len(suggestions) == top:
            break
        suggestions.append({"first": first.id, "second": second.id, "cosine": round(cosine, 3)})
    return suggestions


def merge_concepts(run: PathLike, keep: str, other: str) -> int:
    """Make two concepts one, under the label of `keep`. Returns the decision's number."""
    with closing(Store(run)) as store, store.transaction():
        grouping = Grouping(store)
        terms = [_find(store, grouping, name) for name in (keep, other)]
        if grouping.founder[terms[0]] == grouping.founder[terms[1]]:
            raise InputError(f'"{keep}" and "{other}" are already one concept.')
        return record_decision(store, "merge", [grouping.terms[term] for term in terms])


def split_concept(run: PathLike, spelling: str) -> int:
    """Make one spelling of a concept a concept of its own. Returns the decision's number."""
    with closing(Store(run)) as store, store.transaction():
        grouping = Grouping(store)
        term = _find(store, grouping, spelling)
        others = [other for other in grouping.members[grouping.founder[term]] if other != term]
        if not others:
            raise InputError(f'Nothing was merged with "{spelling}", so there is nothing to split.')
        return record_decision(store, "split", [grouping.terms[term], grouping.terms[others[0]]])


def rename_concept(run: PathLike, concept: str, label: str) -> int:
    with closing(Store(run)) as store, store.transaction():
        grouping = Grouping(store)
        term = _find(store, grouping, concept)
        if not (label := clean_label(label)):
            raise InputError("The new label is empty. Give the concept a name.")
        others = grouping.members.keys() - {grouping.founder[term]}
        if any(grouping.label(other) == label for other in others):
            raise InputError(
                f'"{label}" is another concept. Merge the two, or choose another name.'
            )
        return record_decision(store, "rename", [grouping.terms[term]], label)


def list_decisions(run: PathLike) -> list[dict[str, Any]]:
    with closing(Store(run)) as store:
        rows = store.rows("SELECT id, action, terms, name, undone FROM decisions ORDER BY id")
    return [
        {
            "id": number,
            "action": action,
            "concepts": [Term(label, scope, None, 0).handle for label, scope in json.loads(terms)],
            "name": name,
            "undone": bool(undone),
        }
        for number, action, terms, name, undone in rows
    ]


def undo_decision(run: PathLike, number: int | None = None) -> int:
    """Undo one decision; by default the latest that stands."""
    with closing(Store(run)) as store, store.transaction():
        standing = [row[0] for row in store.rows("SELECT id FROM decisions WHERE NOT undone")]
        if (number := number or max(standing, default=0)) not in standing:
            raise InputError(f"There is no such decision to undo. See: concepts {run} --history")
        store.database.execute("UPDATE decisions SET undone = 1 WHERE id = ?", (number,))
        return number


def record_decision(
    store: Store, action: str, terms: Sequence[Term], name: str | None = None
) -> int:
    # Terms are named by label, since a rebuild numbers them anew.
    keys = json.dumps([[term.label, term.scope] for term in terms])
    return store.insert(
        "decisions", action=action, terms=keys, name=name, after_trace=store.last_trace()
    )


def _find(store: Store, grouping: Grouping, name: str) -> int:
    """The term that a user means by a label, an id or an alias."""
    known = [(term.handle, number) for number, term in enumerate(grouping.terms)]
    known += [(label, founder) for founder, label in grouping.names.items()]
    aliases = [(term.label, number) for number, term in enumerate(grouping.terms)]
    aliases += [
        (alias, term)
        for term, written in store.rows("SELECT term, aliases FROM mentions WHERE aliases != ''")
        for alias in written.split("\n")
    ]
    for names, fold in ((known, str), (aliases, str), (known + aliases, str.casefold)):
        terms = [term for text, term in names if fold(text) == fold(name.strip())]
        founders = sorted({grouping.founder[term] for term in terms})
        if len(founders) == 1:
            return terms[0]
        if founders:
            choices = ", ".join(f'"{grouping.terms[founder].handle}"' for founder in founders[:8])
            raise InputError(f'"{name}" stands for several concepts. Name one: {choices}.')
    close = difflib.get_close_matches(name, [text for text, _ in known], 1)
    remedy = f'Did you mean "{close[0]}"?' if close else "Look for it with --search."
    raise InputError(f'There is no concept "{name}". {remedy}')
