"""Lays out `--help`: the commands by task, and a command's less common options by topic."""

from __future__ import annotations

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

TASKS = {
    "Prepare the data": "describe discretize",
    "Learn a graph, and estimate effects": "learn check edges effect groups",
    "Score and compare graphs": "score compare explain validate",
    "Use a fitted network": "show query predict forecast impute sample convert",
    "Regression": "regress",
    "Setting up": "compile",
}
OTHER_COMMANDS = "Other commands"  # the heading of those that have no task

ARGUMENTS = "Arguments"
GENERAL = "Options"  # the heading of those that have no topic
TOPICS = {
    "Prior knowledge": "tiers required forbidden allowed constraints max_parents edge_prior",
    "Priors and penalties": "prior ess strength penalty alpha beta intercept",
    "The basis": "basis count width",
    "The search": "search restarts start resamples chains",
    "Effort": "effort seed time_limit n_jobs scheduler progress",
    "Reading the file": "columns ignore_case decimal sep encoding header skip_lines sheet",
    "Kinds of column": "categorical continuous ordered counts events log",
    "Series and subjects": "time lags difference subject",
    "Experiments and hidden variables": "interventions hidden",
    "Cutting numbers into bins": "discretize bins cut_method cuts save_cuts",
    "Figures": "focus fold",
    "Graph files": "format input_format undirected",
}
_TOPIC_OF = {name: topic for topic, names in TOPICS.items() for name in names.split()}
_PLACEHOLDERS = {"str": "TEXT", "int": "N", "float": "NUMBER"}


class GroupedProgram(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))  # so that all sections line up
        unlisted = {name: command for name, command in self.commands.items() if not command.hidden}
        sections = {task: names.split() for task, names in TASKS.items()}
        for heading, names in (sections | {OTHER_COMMANDS: list(unlisted)}).items():
            # The whole first sentence, which is wrapped if it is long.
            records = [
                (name.ljust(width), unlisted.pop(name).get_short_help_str(limit=200))
                for name in names
                if name in unlisted
            ]
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings = (ARGUMENTS, GENERAL, *TOPICS)
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in headings}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usage, description = record
                is_option = parameter.param_type_name == "option"
                topic = _TOPIC_OF.get(parameter.name or "", GENERAL) if is_option else ARGUMENTS
                sections[topic].append((_with_placeholders(usage), description))
        for topic, records in sections.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records)


def _with_placeholders(usage: str) -> str:
    """Replace the Python types that Typer prints: `--drop <list[str]>` becomes `--drop TEXT`."""
    return re.sub(r"<(?:list\[)?(str|int|float)]?>", lambda match: _PLACEHOLDERS[match[1]], usage)
