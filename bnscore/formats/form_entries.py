"""The forms that a graph remembers, in our JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bnscore.core.context import CONTEXT
from bnscore.core.errors import BnscoreError
from bnscore.core.scales import OWN_UNITS, SCALES
from bnscore.glm.bases import MAX_LEVEL
from bnscore.glm.terms.curve import Curve
from bnscore.glm.terms.registry import term_named
from bnscore.graph.annotations import FormChoice, TermChoice
from bnscore.graph.text import Edge
from bnscore.nodes.gaussian.gaussian_form import GAUSSIAN
from bnscore.nodes.glm.regression_form import RegressionForm
from bnscore.nodes.json_entries import malformed_means, names_in
from bnscore.nodes.model import FORMS
from bnscore.nodes.table.table_form import TABLE

_RULE = (
    f"'forms' must give each node its 'form', and 'curves' of levels 1 to {MAX_LEVEL}. Any 'scale' "
    "and 'terms' must be ones that bnscore has."
)


def _is_curve(term: TermChoice) -> bool:
    return term.name == Curve.name and not term.scales and term.parents[0] not in CONTEXT


def has_shapes(form: FormChoice) -> bool:
    """Whether it needs more than version 3 has."""
    is_known = form.name in (TABLE.name, GAUSSIAN.name, RegressionForm.name)
    return not (is_known and form.scale in ("", OWN_UNITS.name) and all(map(_is_curve, form.terms)))


def form_to_json(form: FormChoice) -> dict[str, Any]:
    curves = {term.parents[0]: term.level for term in form.terms if _is_curve(term)}
    further = {
        "scale": form.scale,
        "terms": [term._asdict() for term in form.terms if not _is_curve(term)],
        "heap_terms": [term._asdict() for term in form.heap_terms],
    }
    entry = {"form": form.name, "curves": curves, "kind": form.kind}
    return entry | {key: value for key, value in further.items() if value}


def forms_from_json(section: Any, edges: Sequence[Edge]) -> dict[str, FormChoice]:
    with malformed_means(_RULE):
        return {
            node: _form(entry, [parent for parent, child in edges if child == node])
            for node, entry in section.items()
        }


def _form(entry: Any, parents: list[str]) -> FormChoice:
    curves = [{"name": Curve.name, "parents": [p], "level": n} for p, n in entry["curves"].items()]
    scale = entry.get("scale", "")
    is_known = entry["form"] in [form.name for form in FORMS] and scale in ("", *SCALES)
    if not is_known or 0 in entry["curves"].values():
        raise BnscoreError(_RULE)
    return FormChoice(
        entry["form"],
        _terms([*curves, *entry.get("terms", [])], parents),
        str(entry.get("kind", "")),
        scale,
        _terms(entry.get("heap_terms", []), parents),
    )


def _terms(entries: Any, parents: list[str]) -> tuple[TermChoice, ...]:
    """A term goes with its edges, so that an edge can be taken out of a file by hand."""
    terms = []
    for entry in entries:
        names, scales = (names_in(entry.get(key, []), repr(key)) for key in ("parents", "scales"))
        has_sizes = len(names) == term_named(entry["name"]).n_parents and len(scales) in (
            0,
            len(names),
        )
        if not has_sizes or entry["level"] not in range(MAX_LEVEL + 1) or {*scales} - {*SCALES}:
            raise BnscoreError(_RULE)
        if set(names) <= {*parents, *CONTEXT}:
            terms.append(TermChoice(entry["name"], names, int(entry["level"]), scales))
    return tuple(sorted(terms, key=lambda term: (len(term.parents), term.parents)))
