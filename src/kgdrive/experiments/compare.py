"""Every predictor on one split."""

import logging
from collections.abc import Sequence

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive._common.files import PathLike
from kgdrive._common.options import DateLike, as_date
from kgdrive.experiments.compare_forward import Comparison, compare_forward
from kgdrive.experiments.compare_paper import PAPER_KINDS, PaperComparison, compare_paper
from kgdrive.forecast.predictors import KINDS
from kgdrive.rgcn.device import choose_device
from kgdrive.tabular import h2o_jobs
from kgdrive.workspace.folder import Workspace

log = logging.getLogger(__name__)

_KINDS = {"forward": KINDS, "paper": PAPER_KINDS}


def compare(
    *,
    protocol: str = "forward",
    models: str | Sequence[str] | None = None,
    until: DateLike | None = None,
    since: DateLike | None = None,
    horizon: int | None = None,
    seeds: int = 1,
    time_limit: int | None = None,
    device: str = "auto",
    workspace: PathLike | None = None,
) -> Comparison | PaperComparison:
    """Train each of `models` and score them all on the same rows.

    `forward` trains up to `until`, scores the days from `since`, and saves each predictor. `paper` splits the rows
    up to `until` at random, and asks for the status on the day. `time_limit` is AutoML's, in seconds.
    """
    if protocol not in _KINDS:
        raise KgdriveError(f"There is no protocol {protocol!r}. {suggest(protocol, _KINDS)}")
    for option, number in (("seeds", seeds), ("time-limit", time_limit)):
        if number is not None and number < 1:
            raise KgdriveError(f"--{option} {number} is out of range. Give 1 or more.")
    last, first, folder = as_date(until, "until"), as_date(since, "since"), Workspace(workspace)
    choose_device(device)
    kinds, skipped = _choose(models, _KINDS[protocol])
    if protocol == "forward":
        days = 30 if horizon is None else horizon
        return compare_forward(folder, kinds, skipped, last, first, days, seeds, time_limit, device)
    if first or horizon is not None:
        raise KgdriveError(
            "The paper's protocol has no --since or --horizon: it looks at no later day. Leave them out."
        )
    return compare_paper(folder, kinds, skipped, last, seeds, time_limit, device)


def _choose(models: str | Sequence[str] | None, known: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """(the kinds that can run, why each other one cannot)."""
    names = known if models is None else models.split(",") if isinstance(models, str) else models
    kinds = list(dict.fromkeys(filter(None, (name.strip().lower() for name in names))))
    for kind in kinds or [""]:
        if kind not in known:
            raise KgdriveError(f"--models: this protocol has no predictor {kind!r}. {suggest(kind, known)}")
    if "automl" not in kinds or not (problem := h2o_jobs.missing()):
        return kinds, {}
    if kinds == ["automl"]:
        raise KgdriveError(problem)
    log.warning("Leaving out automl. %s", problem)
    return [kind for kind in kinds if kind != "automl"], {"automl": problem}
