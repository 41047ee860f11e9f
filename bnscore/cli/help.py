"""`--help`: a command's own options and the common ones first, and then the rest by topic."""

from __future__ import annotations

import re
from typing import Any

from typer.core import TyperCommand

FIRST, ARGUMENTS = "Options", "Arguments"
TOPICS = {
    "Prior knowledge": "tiers required forbidden allowed constraints max_parents",
    "Priors and penalties": "prior ess strength penalty alpha beta intercept",
    "The basis": "basis count width",
    "The search": "search restarts start resamples chains",
    "Effort": "effort seed time_limit n_jobs scheduler progress",
    "Reading the file": "columns ignore_case decimal sep encoding header skip_lines sheet",
    "Experiments and hidden variables": "interventions hidden",
    "Cutting numbers into bins": "discretize bins cut_method cuts save_cuts",
    "Graph files": "format input_format undirected",
}
_TOPIC_OF = {name: topic for topic, names in TOPICS.items() for name in names.split()}
_PLACEHOLDERS = {"str": "TEXT", "int": "N", "float": "NUMBER"}


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {t: [] for t in (ARGUMENTS, FIRST, *TOPICS)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                is_option = parameter.param_type_name == "option"
                topic = _TOPIC_OF.get(parameter.name or "", FIRST) if is_option else ARGUMENTS
                sections[topic].append((_plainly(record[0]), record[1]))
        for topic, records in sections.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records)


def _plainly(usage: str) -> str:
    """Typer names Python's types, as in `--drop <list[str]>`."""
    return re.sub(r"<(?:list\[)?(str|int|float)]?>", lambda found: _PLACEHOLDERS[found[1]], usage)
