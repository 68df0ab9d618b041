"""Predict job runtimes, capacity and response times, and simulate what the predictions are worth.

>>> import foresched
>>> jobs = foresched.Jobs.generate(1000)
>>> foresched.simulate(jobs, policy="easy").metrics["jobs"]
1000

A table may be a pandas or polars frame, an Arrow table or a dict of arrays. Times may be seconds,
dates or durations, and results are in seconds.

Two modules need another package, and are imported by name: `foresched.booster` needs
scikit-learn, and `foresched.gym` needs Gymnasium.
"""

from . import _native, latency, networks, series, workflows
from ._native import Cluster, Submission
from ._types import Progress
from .columns import Columns
from .contenders import Policy, RuntimePredictor
from .driving import Simulation
from .evaluation import Evaluation, evaluate
from .forecasts import Blocked, Forecast, Memory, Wait
from .jobs import Jobs, read_log
from .predictor import Predictor
from .reports import Advice, Findings, advise, report
from .simulation import Comparison, Schedule, compare, compare_sites, simulate
from .site import FittedSite, Site, demonstration, fit_site

__version__ = _native.VERSION

__all__ = [
    "Advice",
    "Blocked",
    "Cluster",
    "Columns",
    "Comparison",
    "Evaluation",
    "Findings",
    "FittedSite",
    "Forecast",
    "Jobs",
    "Memory",
    "Policy",
    "Predictor",
    "Progress",
    "RuntimePredictor",
    "Schedule",
    "Simulation",
    "Site",
    "Submission",
    "Wait",
    "advise",
    "compare",
    "compare_sites",
    "demonstration",
    "evaluate",
    "fit_site",
    "latency",
    "networks",
    "read_log",
    "report",
    "series",
    "simulate",
    "workflows",
]
