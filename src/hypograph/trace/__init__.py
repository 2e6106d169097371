"""The five-phase trace: its schema, parser and renderer. No I/O and no models."""

from hypograph.trace.parser import parse, read_strictly
from hypograph.trace.render import render
from hypograph.trace.schema import PHASES, SECTIONS, Edge, Graph, Node, Trace

__all__ = [
    "PHASES",
    "SECTIONS",
    "Edge",
    "Graph",
    "Node",
    "Trace",
    "parse",
    "read_strictly",
    "render",
]
