"""Lays out `--help`: the commands by task, and a command's common options before the rest."""

from __future__ import annotations

import re
import textwrap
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
COMMON = "Options"  # the heading of those that have no topic
TOPICS = {
    "Prior knowledge": "required forbidden allowed constraints max_parents edge_prior",
    "Models and priors": "model model_ prior ess strength penalty alpha beta intercept",
    "The basis": "basis count width",
    "The search": "search restarts start resamples chains probabilities",
    "Effort": "effort seed time_limit n_jobs scheduler progress",
    "Reading the file": "auto columns ignore_case decimal sep encoding header skip_lines sheet",
    "Kinds of column": "categorical continuous ordered counts events log",
    "Missing values and weights": "na missing weights weight_type",
    "Series and subjects": "time lags difference subject",
    "Experiments and latent variables": "interventions hidden",
    "Cutting numbers into bins": "discretize bins cut_method cuts save_cuts",
    "Figures": "focus fold",
    "Graph files": "format input_format undirected",
}
# A topic that is one command's whole job is explained there unasked.
MAIN_TOPIC = {
    "discretize": "Cutting numbers into bins",
    "regress": "The basis",
    "convert": "Graph files",
}
HELP_ALL = "--help-all"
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
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[HELP_ALL] = HELP_ALL in args
        return super().parse_args(ctx, ["--help"] if ctx.meta[HELP_ALL] else args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        named_only = []
        for topic, records in self._records_by_topic(ctx).items():
            if ctx.meta.get(HELP_ALL) or topic in (
                ARGUMENTS,
                COMMON,
                MAIN_TOPIC.get(self.name or ""),
            ):
                with formatter.section(topic):
                    formatter.write_dl(records)
            else:
                named_only += [usage.split()[0] for usage, _ in records]
        if named_only:
            with formatter.section(f"More options, which {HELP_ALL} explains"):
                # Click would break a line at any hyphen.
                for line in textwrap.wrap(
                    " ".join(named_only), formatter.width - 2, break_on_hyphens=False
                ):
                    formatter.write(f"  {line}\n")

    def _records_by_topic(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        sections: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in (ARGUMENTS, COMMON, *TOPICS)
        }
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usage, description = record
                if parameter.param_type_name == "option":
                    topic = _TOPIC_OF.get(parameter.name or "", COMMON)
                    sections[topic].append((_with_placeholders(usage), description))
                else:
                    sections[ARGUMENTS].append((usage.split()[0], description))
        return {topic: records for topic, records in sections.items() if records}


def _with_placeholders(usage: str) -> str:
    """Replace the Python types that Typer prints: `--drop <list[str]>` becomes `--drop TEXT`."""
    return re.sub(r"<(?:list\[)?(str|int|float)]?>", lambda match: _PLACEHOLDERS[match[1]], usage)
