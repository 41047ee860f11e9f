from .classifier import NetworkClassifier as NetworkClassifier
from .pgmpy_adapters import PgmpyScore as PgmpyScore
from .pgmpy_adapters import from_pgmpy as from_pgmpy
from .regressor import EvidenceRegressor as EvidenceRegressor
