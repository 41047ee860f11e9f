"""The options that choose a score, a prior, constraints and graphs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bnscore import lazy
from bnscore.cli.options.file_options import Names
from bnscore.core.choices import ModelName, SearchName, Undirected
from bnscore.core.errors import BnscoreError
from bnscore.graph.tier_text import parse_tiers
from bnscore.scores.base import EssPrior, Prior, Score
from bnscore.scores.bge import BGe
from bnscore.scores.dirichlet import BDeu
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import BIC
from bnscore.scores.registry import as_prior, as_score, named_priors, named_scores

GRAPH_HELP = "A graph file, or text such as 'A -> B; C -> B' or '[A][C][B|A:C]'."

Graph = Annotated[str, Argument(metavar="GRAPH", help=GRAPH_HELP)]
Seed = Annotated[int, Option(help="The random seed. The same seed gives the same result.")]
Effort = Annotated[
    float, Option(help="Multiplies the work of searching or sampling: 2 does twice as much.")
]
EdgePrior = Annotated[
    Any,
    Option(
        metavar="P|auto|uniform",
        parser=lambda text: text.lower() if text.lower() in ("auto", "uniform") else float(text),
        help="The prior probability of an edge between any two variables, such as 0.1; auto "
        "estimates it, as by default under the evidence.",
    ),
]
Restarts = Annotated[int, Option(help="Random restarts, for hc and tabu.")]
Model = Annotated[
    ModelName | None,
    Option(
        "--model",
        help="How a variable depends on its parents. tables has a distribution for each "
        "combination of the discrete parents; linear is a regression; smooth adds splines; "
        "auto takes the best of these for each variable. By default, the model that a given "
        "graph was scored under; or else auto, but tables for categorical data under another "
        "score than evidence.",
    ),
]
Search = Annotated[
    SearchName,
    Option(help="The search algorithm. auto is exact where that is quick, and otherwise order."),
]
Format = Annotated[
    str | None,
    Option(help="The format of the graph file to write, if its extension does not give it."),
]


@dataclass(frozen=True)
class PriorOptions:
    prior: Annotated[
        str | None,
        Option(metavar="|".join(named_priors()), help="The Dirichlet prior; by default bdeu."),
    ] = None
    ess: Annotated[
        str | None,
        Option(metavar="NUMBER|auto", help="BDeu's equivalent sample size; by default 1."),
    ] = None
    strength: Annotated[
        float | None,
        Option(help="The weight of BGe's prior on continuous variables; by default 1."),
    ] = None

    @property
    def has_prior(self) -> bool:
        return (self.prior, self.ess, self.strength) != (None, None, None)

    def chosen_prior(self, usual: str = "bdeu") -> Prior:
        prior = as_prior(self.prior or usual)
        if self.strength is not None:
            if not isinstance(prior, BDeu | BGe):
                raise BnscoreError(f"--strength belongs to bge, not to {prior.name}.")
            with_strength = type(prior) if isinstance(prior, BGe) else BGe
            prior = with_strength(strength=self.strength)
        if self.ess is None:
            return prior
        if not isinstance(prior, EssPrior):
            raise BnscoreError(f"--ess belongs to a prior such as bdeu, not to {prior.name}.")
        try:
            ess: float | Literal["auto"] = "auto" if self.ess.lower() == "auto" else float(self.ess)
        except ValueError:
            raise BnscoreError(f"--ess is a number, or auto, not {self.ess!r}.") from None
        return replace(prior, ess=ess)

    def applied_to(self, name: str) -> Score:
        """The score of that name, under this prior if it takes one."""
        score = as_score(name)
        if isinstance(score, Laplace):
            return Laplace(self.chosen_prior(), score.at)
        return self.chosen_prior(score.name) if self._suits(score) else score

    def _suits(self, score: Score) -> bool:
        is_own = isinstance(score, Prior) and self.prior in (None, score.name)
        return is_own or isinstance(score, Laplace)


@dataclass(frozen=True)
class ScoreOptions(PriorOptions):
    score: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"What ranks graphs: {', '.join(named_scores())}. The default is evidence.",
        ),
    ] = None

    penalty: Annotated[
        float | None, Option(help="Multiplies BIC's penalty term; by default 1.")
    ] = None
    model: Model = None

    def chosen(self) -> Score | None:
        """None leaves it to the default. A score's own option names that score."""
        name = self.score or self._implied_score
        if name is None:
            return None
        score = self.applied_to(name)
        if self.penalty is not None:
            if not isinstance(score, BIC):
                raise BnscoreError(f"--penalty belongs to bic, not to {score.name}.")
            score = BIC(penalty=self.penalty)
        if not self._suits(as_score(name)) and self.has_prior:
            raise BnscoreError(
                f"The score {name} takes no --prior or --ess, nor --strength. --prior goes "
                "with laplace and laplace-map, and --ess with those and with a prior: add --score "
                "bdeu."
            )
        return score

    @property
    def _implied_score(self) -> str | None:
        if self.penalty is not None:
            return "bic"
        if self.prior or not self.has_prior:
            return self.prior
        return "evidence"  # which has an ess and a strength


@dataclass(frozen=True)
class GraphOptions:
    undirected: Annotated[
        Undirected,
        Option(
            help="What to do with undirected edges in a graph file: extend picks one DAG of the "
            "equivalence class.",
        ),
    ] = "error"

    def load(self, graph: str) -> lazy.DAG:
        return lazy.load_dag(graph, self.undirected)


@dataclass(frozen=True)
class SearchOptions:
    max_parents: Annotated[
        int | None, Option(help="The most parents that a variable may have.")
    ] = None
    required: Annotated[
        Names,
        Option(
            metavar="EDGES",
            help="Edges that the graph must have, such as 'A -> B' or 'Class -> *', or a file of "
            "them.",
        ),
    ] = None
    forbidden: Annotated[
        Names, Option(metavar="EDGES", help="Edges that it may not have. Repeatable.")
    ] = None
    allowed: Annotated[Names, Option(metavar="EDGES", help="The only edges to use.")] = None
    constraints: Annotated[
        str | None, Option(metavar="FILE", help="A file of constraints, ours or Tetrad's.")
    ] = None
    tiers: Annotated[
        Names,
        Option(
            metavar="TIERS",
            help="The variables in causal or time order, such as 'A,B; C; D,E'. No edge runs "
            "back to an earlier tier.",
        ),
    ] = None
    n_jobs: Annotated[int | None, Option(help="The number of cores; by default all.")] = None
    progress: Annotated[
        bool | None,
        Option(help="Show a progress bar; by default, in a terminal.", show_default=False),
    ] = None

    @property
    def inputs(self) -> list[str | None]:
        """What may be files to read."""
        edges = (self.required, self.forbidden, self.allowed)
        return [
            self.constraints,
            *(text for texts in edges for text in texts or () if isinstance(text, str)),
        ]

    def arguments(self, data: lazy.Dataset) -> dict[str, Any]:
        tiers = []
        for typed in self.tiers or ():  # a study file may have lists
            tiers += parse_tiers(typed, data.schema.columns) if isinstance(typed, str) else [typed]
        return {
            "max_parents": self.max_parents,
            "required": self.required or (),
            "forbidden": self.forbidden or (),
            "tiers": tiers,
            "allowed": self.allowed or None,
            "constraints": self.constraints,
            "n_jobs": self.n_jobs,
            "progress": self.progress,
        }
