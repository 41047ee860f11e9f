from .classifier import NetworkClassifier as NetworkClassifier
from .for_pgmpy import PgmpyScore as PgmpyScore
from .for_pgmpy import from_pgmpy as from_pgmpy
from .regressor import EvidenceRegressor as EvidenceRegressor
