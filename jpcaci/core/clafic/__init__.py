"""CLAFIC: each class is the span of the first eigenvectors of its uncentred second moments."""

from jpcaci.core.clafic.model import SCORES, class_scores, fit, margins, unit_rows

__all__ = ["SCORES", "class_scores", "fit", "margins", "unit_rows"]
