"""Figures of a whole data set, for `EstimatorSpec.eval_metric_ops`."""

from ._core import Metric as Metric
from ._core.metrics import *  # noqa: F403
