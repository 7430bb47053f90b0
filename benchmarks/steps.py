"""What the benchmark times: every command as a step, and every page and API path.

In a step's arguments, a name in braces is a fact about the fleet from `fleets.prepare`, or one of these: `serial`, the
first of its `serials`; `files`, the folder of `stand_ins`; and `server`, the address of their web server.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    """One command to time.

    Attributes:
        arguments: What follows `kgdrive`.
        function: The public function that the command calls, or "" if it has none of its own.
        after: The step whose workspace this one gets a copy of. With None it starts without a workspace.
        call: If the command does not call its function, the Python arguments with which that is timed on its own.
        runs: The figures are those of the middle one of so many runs, or of fewer if they are slow.
        only: The fleets that it runs on. With none, it runs on all.
        skipped: For some fleets, why it does not run on them.
        shortened: For some fleets, further arguments that make it quicker or possible there.
        is_shown: Whether it has a row in the table of commands. The others only serve the table of targets.
    """

    arguments: str
    function: str
    after: str | None = None
    call: str = ""
    runs: int = 1
    only: tuple[str, ...] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)
    shortened: Mapping[str, str] = field(default_factory=dict)
    is_shown: bool = True

    def runs_on(self, fleet: str) -> bool:
        return fleet not in self.skipped and (fleet in self.only or not self.only)


BUILD, TRAIN, PREDICT = "build-kg", "train-rgcn", "predict, first"
_SMALL = ("csv", "smartctl")
_FEW_FAILURES = dict.fromkeys(_SMALL, "too few failures")
_ONCE = ("csv",)  # A command that reads no workspace is timed once.
_LABELS = "--train {files}/train.csv --test {files}/test.csv --node-column node --label-column label"
_SLOW = {"paper": "not run, to save time"}

STEPS = {
    BUILD: Step("build-kg {days}", "build_kg"),
    "build-kg, one more day": Step("build-kg {next_file}", "build_kg", PREDICT, runs=5),
    "collect": Step("collect", "collect", PREDICT),
    "remove, one reading": Step(
        "remove --drive {serial} --since {week_start} --until {week_start}", "remove", BUILD, runs=5
    ),
    "remove, one drive": Step("remove --drive {serial}", "remove", BUILD),
    "info": Step("info", "info", BUILD),
    "query failure-rate": Step("query failure-rate", "query", BUILD, call="'failure-rate'"),
    "query drive-history": Step(
        "query drive-history --set serial={serial}",
        "query",
        BUILD,
        call="'drive-history', values=dict(serial={serial!r})",
    ),
    TRAIN: Step("train-rgcn", "train_rgcn", BUILD, shortened=dict.fromkeys(_SMALL, "--start-from starter")),
    PREDICT: Step("predict", "predict", TRAIN),
    "predict, again": Step("predict", "predict", PREDICT, runs=5),
    "predict, next day": Step("predict", "predict", "build-kg, one more day", runs=5),
    "predict --check, again": Step("predict --check", "predict", PREDICT, runs=5),
    "predict --changes": Step("predict --changes", "changes", PREDICT),
    "explain, first": Step("explain {serial}", "explain", TRAIN),
    "explain, after predict": Step("explain {serial}", "explain", PREDICT, runs=5),
    "explain, again": Step("explain {serial}", "explain", "explain, after predict"),
    "explain, next day": Step("explain {serial}", "explain", "build-kg, one more day"),
    "notify": Step("notify json://{server}", "notify", PREDICT),
    "plan": Step("plan", "plan", PREDICT),
    "acknowledge": Step("acknowledge {serial}", "acknowledge", PREDICT),
    "retire": Step("retire {serial}", "retire", PREDICT),
    "record-failure": Step("record-failure {serial}", "record_failure", PREDICT),
    "serve": Step("serve --port 0", "", PREDICT),
    "train-rgcn --preset paper": Step(
        "train-rgcn --preset paper", "train_paper", BUILD, skipped={"smartctl": "no failures"}
    ),
    "backtest, the last 30 days": Step(
        "backtest --since {month_start}",
        "backtest",
        BUILD,
        skipped=_FEW_FAILURES,
        shortened={"paper": "--model counters"},
    ),
    "compare, without AutoML": Step(
        "compare --models rule,counters,lightgbm,rgcn",
        "compare",
        BUILD,
        skipped=_FEW_FAILURES,
        shortened={"paper": "--models lightgbm"},
    ),
    "compare --models automl --time-limit 10": Step(
        "compare --models automl --time-limit 10",
        "compare",
        BUILD,
        skipped=_FEW_FAILURES | _SLOW | {"2018": _SLOW["paper"]},
    ),
    "regress": Step("regress", "regress", BUILD, skipped={"smartctl": "no failures"} | _SLOW),
    "infer": Step("infer", "infer", BUILD),
    "validate": Step("validate", "validate", BUILD),
    "export, one day": Step("export -o graph.nt --since {last_day}", "export", BUILD),
    "draw": Step("draw {serial} -o drive.svg", "draw", BUILD),
    "demo": Step("demo", "", only=_ONCE),
    "map": Step("map {files}/mapping.yml -o graph.nt", "map_tables", only=_ONCE),
    "classify": Step("classify {files}/graph.ttl " + _LABELS, "classify", only=_ONCE),
    "fetch": Step("fetch 2013 --base-url http://{server}", "fetch", only=_ONCE),
    "systemd-units": Step("systemd-units units", "systemd_units", only=_ONCE),
    "alert-rules": Step("alert-rules", "", only=_ONCE),
    "--help": Step("--help", "", only=_ONCE, runs=5),
}
# The same steps in a workspace where nobody has trained a model, so that the starter model ranks the drives.
STEPS |= {
    f"starter: {name}": Step(
        step.arguments,
        step.function,
        BUILD if step.after == TRAIN else f"starter: {step.after}",
        runs=5,
        is_shown=False,
    )
    for name, step in STEPS.items()
    if name.startswith(("predict", "explain, after")) or name == "build-kg, one more day"
}

# Each is requested four times while `serve` runs. A page about one drive gets another drive each time.
PAGES = (
    "/",
    "/?q={serial}&sort=-smart5",
    "/drive?serial={serial}",
    "/rates",
    "/groups",
    "/plan",
    "/model",
    "/query?query={query}",
    "/sparql?query={query}",
    "/metrics",
    "/api/fleet",
    "/api/drives",
    "/api/drive?serial={other_serial}",
    "/api/plan",
    "/api/model",
    "/static/style.css",
    "/static/pages.js",
    "/static/icon.svg",
    "/favicon.ico",
)
DRIVE_PAGE = "/drive?serial={serial}"
QUERY = "SELECT (COUNT(*) AS ?failures) { ?reading kg:status kg:Failed }"
