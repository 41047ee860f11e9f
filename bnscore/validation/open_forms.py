"""A user's graph whose forms are to be chosen anew."""

from __future__ import annotations

from dataclasses import replace

from bnscore.graph.dag import DAG


def with_open_forms(graph: DAG, model_name: str) -> DAG:
    """The same graph, which remembers that model and none of its forms."""
    return graph.annotated(replace(graph.annotations, model=model_name, forms={}))
