"""The entry point of `compare`. It checks the options, and hands over to `compare_forward` or `compare_paper`."""

from collections.abc import Mapping, Sequence
from typing import Any

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.experiments.compare_forward import compare_forward
from kgdrive.experiments.compare_paper import PAPER_KINDS, PaperComparison, compare_paper
from kgdrive.experiments.compare_setup import ComparisonPlan, check_positive
from kgdrive.experiments.comparison import Comparison
from kgdrive.experiments.given_scores import GivenScores
from kgdrive.forecast.predictors import KINDS
from kgdrive.rgcn.device import choose_device
from kgdrive.tabular import h2o_jobs
from kgdrive.workspace.folder import Workspace

_KINDS = {"forward": KINDS, "paper": PAPER_KINDS}


def compare(
    *,
    protocol: str = "forward",
    models: str | Sequence[str] | None = None,
    scores: Mapping[str, Any] | None = None,
    until: DateLike | None = None,
    since: DateLike | None = None,
    horizon: int | None = None,
    seeds: int = 1,
    time_limit: int | None = None,
    failure_rate: float | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> Comparison | PaperComparison:
    """Trains several predictors on the same rows, and scores them all on the same other rows.

    Args:
        protocol: "forward" trains on the days up to `until`, scores the later days, and saves each predictor in the
            workspace. "paper" is the RGCN paper's task: it splits the rows at random, asks for each reading's status on
            its own day, and saves nothing.
        models: The kinds of predictor, as a list or separated by commas. The default is all that the protocol has:
            "rule", "automl" and "rgcn", and for "forward" also "counters" and "lightgbm".
        scores: Other models' risks to score on the same rows, each under a name: a file or a DataFrame with the columns
            `date`, `serial_number` and `risk`. A row without a risk ranks last. Only for "forward".
        until: The last day to train on. The default is about two thirds of the way through the history for "forward",
            and its end for "paper".
        since: The first day to score, by default the day after `until`. Only for "forward".
        horizon: Predict failure within this many days, by default 30. Only for "forward".
        seeds: How many times to train each predictor, each time with another seed.
        time_limit: The seconds that each AutoML search may take. The default is 600, or 3,600 for "paper".
        failure_rate: The real fleet's yearly failure rate in percent, as for `train_rgcn`. Only for "forward".
        device: Where the RGCN runs: "auto", "cpu" or "cuda".
        workspace: The workspace's folder. The default is $KGDRIVE_WORKSPACE, or else ./kgdrive-data.

    Returns:
        Each predictor's scores with their confidence intervals: a `Comparison`, or for "paper" a `PaperComparison`.
    """
    if scores is not None and not isinstance(scores, Mapping):
        raise KgdriveError('scores takes a name for each file or DataFrame, as in scores={"mine": "risks.csv"}.')
    if protocol not in _KINDS:
        raise KgdriveError(f"There is no protocol {protocol!r}. {suggest(protocol, _KINDS)}")
    check_positive(seeds=seeds, time_limit=time_limit)
    last, first, folder = as_date(until, "until"), as_date(since, "since"), Workspace(workspace)
    choose_device(device)  # rejects a bad device even if no RGCN is asked for
    plan = ComparisonPlan(folder, _choose_kinds(models, _KINDS[protocol]), seeds, time_limit, device, failure_rate)
    if "automl" in plan.kinds and (problem := h2o_jobs.install_advice()):
        if plan.kinds == ["automl"]:
            raise KgdriveError(problem)
        plan.kinds.remove("automl")
        plan.skip("automl", problem)
    if protocol == "forward":
        return compare_forward(plan, last, first, 30 if horizon is None else horizon, _read_scores(scores or {}))
    if scores:
        raise KgdriveError("--scores is for forecasts, and the paper's protocol makes none. Leave it out.")
    if first or horizon is not None:
        raise KgdriveError(
            "The paper's protocol has no --since or --horizon: it looks at no later day. Leave them out."
        )
    if failure_rate is not None:
        raise KgdriveError("--failure-rate is for forecasts, and the paper's protocol makes none. Leave it out.")
    return compare_paper(plan, last)


def _read_scores(scores: Mapping[str, Any]) -> dict[str, GivenScores]:
    for name in scores:
        if not name.strip() or name in KINDS:
            raise KgdriveError(f"--scores: {name!r} is empty, or names one of kgdrive's predictors. Give another name.")
    return {name: GivenScores.read(name, source) for name, source in scores.items()}


def _choose_kinds(models: str | Sequence[str] | None, known: Sequence[str]) -> list[str]:
    """Returns the kinds of predictor that `models` names, without repeats."""
    if isinstance(models, str):
        models = models.split(",")
    names = known if models is None else models
    kinds = list(dict.fromkeys(filter(None, (name.strip().lower() for name in names))))
    for kind in kinds or [""]:  # naming no predictor at all is an error too
        if kind not in known:
            raise KgdriveError(f"--models: this protocol has no predictor {kind!r}. {suggest(kind, known)}")
    return kinds
