"""Learn the structure of Bayesian networks, and see how strongly the data supports it.

Public are the names in `__all__`, and those of `bnscore.interop`. Everything else may change.
"""

from importlib.metadata import version as _version

from bnscore import interop as interop
from bnscore.averaging.bootstrap import bootstrap_edges
from bnscore.averaging.posterior import edge_posterior
from bnscore.averaging.result import EdgePosterior, EdgeProbabilities
from bnscore.data.cuts import discretize, find_cuts
from bnscore.data.dataset import Dataset
from bnscore.data.family import Family
from bnscore.errors import BnscoreError, BnscoreWarning
from bnscore.evidence.comparison import ModelComparison, compare_models
from bnscore.evidence.model import Evidence
from bnscore.evidence.predictive import Predictive
from bnscore.formats.graphs import read_graph, write_graph
from bnscore.formats.networks import read_network, write_network
from bnscore.graph.dag import CPDAG, DAG
from bnscore.learning.learn import learn_graph
from bnscore.learning.result import SearchResult
from bnscore.network.model import Network
from bnscore.reading.bundled import load_dataset
from bnscore.reading.read import read_csv
from bnscore.regression.bases import (
    GaussianBasis,
    LegendreBasis,
    LinearBasis,
    PolynomialBasis,
    SigmoidBasis,
)
from bnscore.regression.fit import fit_regression
from bnscore.regression.result import RegressionFit
from bnscore.report.page import write_report
from bnscore.scores.dirichlet import K2, BDeu, Jeffreys
from bnscore.scores.laplace import Laplace
from bnscore.scores.penalised import AIC, BIC
from bnscore.scoring.comparison import ScoreComparison, ScoreRanking, compare_scores
from bnscore.scoring.distance import shd
from bnscore.scoring.enumeration import EvidenceSpread, enumerate_evidence
from bnscore.scoring.fitting import fit_network
from bnscore.scoring.graph_score import GraphScore, score_graph

__version__ = _version("bnscore")

__all__ = [
    "AIC",
    "BIC",
    "CPDAG",
    "DAG",
    "K2",
    "BDeu",
    "BnscoreError",
    "BnscoreWarning",
    "Dataset",
    "EdgePosterior",
    "EdgeProbabilities",
    "Evidence",
    "EvidenceSpread",
    "Family",
    "GaussianBasis",
    "GraphScore",
    "Jeffreys",
    "Laplace",
    "LegendreBasis",
    "LinearBasis",
    "ModelComparison",
    "Network",
    "PolynomialBasis",
    "Predictive",
    "RegressionFit",
    "ScoreComparison",
    "ScoreRanking",
    "SearchResult",
    "SigmoidBasis",
    "bootstrap_edges",
    "compare_models",
    "compare_scores",
    "discretize",
    "edge_posterior",
    "enumerate_evidence",
    "find_cuts",
    "fit_network",
    "fit_regression",
    "learn_graph",
    "load_dataset",
    "read_csv",
    "read_graph",
    "read_network",
    "score_graph",
    "shd",
    "write_graph",
    "write_network",
    "write_report",
]
