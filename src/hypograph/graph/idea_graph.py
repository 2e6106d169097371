"""The idea graph of a run at one moment."""

from dataclasses import dataclass, field
from typing import Any

from hypograph.graph.grouping import Grouping
from hypograph.graph.store import Store
from hypograph.trace.notation import split_words
from hypograph.trace.relations import Meaning, meaning


@dataclass(slots=True)
class Concept:
    """`id` is the label, made unique. A `local` concept is a symbol that its trace left
    undefined."""

    id: str
    label: str
    born: int
    terms: list[int]
    local: bool
    aliases: list[str] = field(default_factory=list)
    traces: list[int] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "label": self.label, "aliases": self.aliases, "born": self.born}


@dataclass(slots=True)
class Link:
    """One relation between two concepts, by their places in `IdeaGraph.concepts`."""

    source: int
    relation: str
    target: int
    traces: list[int]

    @property
    def born(self) -> int:
        return self.traces[0]

    @property
    def meaning(self) -> Meaning:
        return meaning(self.relation)


@dataclass
class IdeaGraph:
    """Concepts and links stand in order of birth. `concept_of` gives each term's concept."""

    concepts: list[Concept]
    links: list[Link]
    concept_of: list[int]

    @classmethod
    def read(cls, store: Store) -> "IdeaGraph":
        with store.transaction(write=False):
            grouping = Grouping(store)
            mentions = store.rows("SELECT trace, term, aliases FROM mentions")
            statements = store.rows("SELECT * FROM statements ORDER BY trace, rowid")
        founders = sorted(grouping.members)
        places = {founder: place for place, founder in enumerate(founders)}
        concept_of = [places[founder] for founder in grouping.founder]
        concepts = _concepts(grouping, founders)
        for trace, term, aliases in mentions:
            concept = concepts[concept_of[term]]
            if concept.traces[-1:] != [trace]:
                concept.traces.append(trace)
            for alias in aliases.split("\n") if aliases else ():
                if alias != concept.label and alias not in concept.aliases:
                    concept.aliases.append(alias)

        links: dict[tuple[int, str, int], Link] = {}
        relations = {text: relation_key(text) for text in {row[2] for row in statements}}
        for trace, source, relation, target in statements:
            key = (concept_of[source], relations[relation], concept_of[target])
            if (link := links.get(key)) is None:
                links[key] = Link(key[0], relation, key[2], [trace])
            elif link.traces[-1] != trace:
                link.traces.append(trace)
        return cls(concepts, list(links.values()), concept_of)

    def degrees(self) -> list[int]:
        degrees = [0] * len(self.concepts)
        for link in self.links:
            degrees[link.source] += 1
            degrees[link.target] += 1
        return degrees

    def link_dict(self, link: Link) -> dict[str, Any]:
        return {
            "source": self.concepts[link.source].id,
            "relation": link.relation,
            "target": self.concepts[link.target].id,
            "born": link.born,
            "traces": link.traces,
            "sign": link.meaning.sign,
            "backwards": link.meaning.backwards,
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "nodes": [concept.to_dict() for concept in self.concepts],
            "edges": [self.link_dict(link) for link in self.links],
        }


def relation_key(relation: str) -> str:
    return " ".join(split_words(relation)).replace("_", " ").lower()


def _concepts(grouping: Grouping, founders: list[int]) -> list[Concept]:
    concepts, taken = [], set()
    for founder in founders:
        first, label, terms = (
            grouping.terms[founder],
            grouping.label(founder),
            grouping.members[founder],
        )
        local = bool(first.scope) and label == first.label
        name = first.handle if local else label
        while name in taken:
            name += "′"
        taken.add(name)
        spellings = dict.fromkeys(grouping.terms[term].label for term in terms)
        aliases = [spelling for spelling in spellings if spelling != label]
        concepts.append(Concept(name, label, first.born, terms, local, aliases))
    return concepts
