"""Pure JAX functions for research. They work under `jit` and `vmap` and keep their input's dtype.

Wrong shapes and options raise while tracing. Trouble with values comes back as NaN or as status.
"""

from jpcaci.core import clafic, coverage, intervals, perturbation, populations
from jpcaci.core.confidence import Intervals, Status, confidence_intervals
from jpcaci.core.draws import resample_counts
from jpcaci.core.fit import Fit
from jpcaci.core.fitting import pca, pca_from_covariance
from jpcaci.core.functional import Functional
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.methods import METHODS, Plan
from jpcaci.core.question import Question
from jpcaci.core.region import region_statistic
from jpcaci.core.rotation.solution import Rotated, rotate
from jpcaci.core.row_influence import influence
from jpcaci.core.statistics import Statistic, rotated

__all__ = [
    "METHODS",
    "Fit",
    "Functional",
    "Intervals",
    "Plan",
    "Question",
    "Rotated",
    "Spectrum",
    "Statistic",
    "Status",
    "clafic",
    "confidence_intervals",
    "coverage",
    "influence",
    "intervals",
    "pca",
    "pca_from_covariance",
    "perturbation",
    "populations",
    "region_statistic",
    "resample_counts",
    "rotate",
    "rotated",
]
