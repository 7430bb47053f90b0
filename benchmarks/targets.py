"""The targets for time and memory, and how each follows from the steps' figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner import Results
from steps import BUILD, DRIVE_PAGE, PREDICT, STEPS, TRAIN


class Work(NamedTuple):
    """Some steps on one fleet. Their time is the sum of theirs, and their memory is the highest of theirs."""

    fleet: str
    steps: Sequence[str]
    of_release: bool = False
    page: str | None = None  # If set, the time is that of this page of `serve`.

    def amount(self, results: Results, unit: str) -> float | None:
        """Returns the seconds if `unit` is "s", or the gigabytes if it is "GB". None means that a step is missing."""
        found = [results.get(self.fleet, step, self.of_release) for step in self.steps]
        if not all(figures and "error" not in figures for figures in found):
            return None
        if unit == "GB":
            return max(figures["gb"] for figures in found)
        return sum((figures["pages"][self.page] if self.page else figures)["seconds"] for figures in found)


@dataclass(frozen=True)
class Target:
    """A limit on some work.

    Attributes:
        title: What is measured.
        work: The work to measure.
        against: The work to compare it with. If that is the release's, `must` and `goal` say how many times better
            `work` has to be. Otherwise they say how many times worse it may be. With None they are limits in `unit`.
        must: The bound that has to be reached.
        goal: A stricter bound that is hoped for.
        unit: "s" for the time, or "GB" for the peak memory.
        without_torch: Whether the work must also leave torch unloaded.
    """

    title: str
    work: Work
    against: Work | None
    must: float
    goal: float | None = None
    unit: str = "s"
    without_torch: bool = False

    @property
    def is_gain(self) -> bool:
        return bool(self.against and self.against.of_release)

    def value(self, results: Results) -> float | None:
        """Returns the figure that `must` and `goal` bound, or None if a step is missing."""
        own = self.work.amount(results, self.unit)
        other = self.against.amount(results, self.unit) if self.against else 1
        if own is None or other is None:
            return None
        return other / own if self.is_gain else own / other

    def gap(self, results: Results) -> float:
        """Returns how many times better the work must become. At 1 or less, the target is reached."""
        if (value := self.value(results)) is None or (self.without_torch and self.loads_torch(results)):
            return float("inf")
        return self.must / value if self.is_gain else value / self.must

    def loads_torch(self, results: Results) -> bool:
        return any(results.get(self.work.fleet, step)["loads_torch"] for step in self.work.steps)


def _against_release(title: str, work: Work, must: float, goal: float, **options: str | bool) -> Target:
    return Target(f"{title}, against the release", work, work._replace(of_release=True), must, goal, **options)


def _targets() -> Iterator[Target]:
    models = {"starter: ": "starter model", "": "trained model"}
    for fleet, drives, prefix in [("csv", "24 drives", "starter: "), *(("2018", "2018", each) for each in models)]:
        for command in ("predict", "predict --check"):
            title = f"`{command}` again, {drives}, {models[prefix]}"
            yield _against_release(title, Work(fleet, [f"{prefix}{command}, again"]), 4, 8, without_torch=True)
    for prefix, model in models.items():
        day = Work("2018", [f"{prefix}build-kg, one more day", f"{prefix}predict, next day"])
        title = f"Adding a day and `predict`, 2018, {model}"
        yield _against_release(f"{title}: time", day, 1.5, 3)
        yield _against_release(f"{title}: memory", day, 2, 4, unit="GB")
        yield Target(f"{title}: 180 stored days against 30", day, day._replace(fleet="month"), 1.15)
        explain = Work("2018", [f"{prefix}explain, after predict"])
        yield _against_release(f"`explain` after `predict`, 2018, {model}", explain, 2, 5)
    yield _against_release("The drive page, 2018, trained model", Work("2018", ["serve"], page=DRIVE_PAGE), 2, 5)
    for title, fleet, step in (
        ("`remove` one reading, from CSV", "csv", "remove, one reading"),
        ("`remove` one reading, from smartctl", "smartctl", "remove, one reading"),
        ("Adding one smartctl file", "smartctl", "starter: build-kg, one more day"),
    ):
        long, short = Work(fleet, [step]), Work(f"{fleet}-half-year", [step])
        yield Target(f"{title}: five years against half a year", long, short, 1.3)
    yield _against_release("`build-kg`, five years of 24 drives from CSV", Work("csv", [BUILD]), 8, 20)
    whole_job = Work("paper", [BUILD, TRAIN, PREDICT, "query failure-rate"])
    title = "The paper's size: `build-kg`, `train-rgcn`, `predict` and `query failure-rate`"
    yield Target(f"{title}: time", whole_job, None, 240, 120)
    yield Target(f"{title}: memory", whole_job, None, 4, unit="GB")


TARGETS = list(_targets())
# The table of targets shows only the worst of these. The table of commands shows each.
TENFOLD = {
    name: Target(
        f"Any command at ten times the rows. The worst: `{name}`", Work("2018", [name]), Work("tenth", [name]), 12
    )
    for name, step in STEPS.items()
    if step.is_shown and not step.only and "2018" not in step.skipped
}
