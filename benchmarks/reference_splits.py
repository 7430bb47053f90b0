"""Trains each predictor on the two reference splits, and prints the rows of docs/results.md."""

from dataclasses import replace

import numpy as np
import pandas as pd
from reference import SPLITS, History, arguments

from kgdrive.evaluation.bootstrap import resampled_ap
from kgdrive.forecast.predictors import new_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.sources.attributes import ERROR_COUNTERS


def variants(history: History) -> dict:
    """Returns, for each table row, its timeline and either a kind of predictor or changes to the RGCN's settings."""
    alone = replace(history.disks, links={})
    return {
        "rule": (history.disks, "rule"),
        "counters": (history.disks, "counters"),
        "lightgbm": (history.disks, "lightgbm"),
        "rgcn": (history.disks, {}),
        "no-edges": (alone, {"lags": (), "windows": (), "half_lives": ()}),
        "time": (alone, {}),
        "context": (history.disks, {}),
        "peers": (history.disks, {"peers": True}),
        "rules": (history.with_rules, {"peers": True}),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--ablation", action="store_true", help="add the RGCN's parts one by one")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split", choices=SPLITS, action="append")
    args = parser.parse_args()
    names = (
        ["no-edges", "time", "context", "peers", "rules"] if args.ablation else ["rule", "counters", "lightgbm", "rgcn"]
    )
    print(
        "| Split | Predictor | AP | Seeds | Interval | AP minus the previous row's "
        "| At 0.2% | At 1% | Mean risk / observed |"
    )
    for split in args.split or SPLITS:
        history, above = History(args.reference, args.work, split), None
        rows = history.rows(history.since)
        drive, positive = pd.factorize(rows["serial_number"])[0], rows["positive"].to_numpy()
        for name in names:
            timeline, kind = variants(history)[name]
            figures, draws = [], []
            for seed in range(1 if kind in ("rule", "counters") else args.seeds):
                if isinstance(kind, str):
                    predictor = new_predictor(kind, seed=seed)
                else:
                    predictor = RGCNPredictor(Settings(counters=ERROR_COUNTERS, seed=seed, **kind))
                predictor.fit(timeline, history.until)
                risk = history.risks(predictor, timeline, rows)
                figures.append([*history.script["measure"](rows, risk).values(), risk.mean()])
                draws.append(resampled_ap(drive, positive, risk))
            (ap, strict, loose, mean), each, drawn = np.mean(figures, 0), np.array(figures)[:, 0], np.mean(draws, 0)
            cells = [
                f"{ap:.4f}",
                f"{each.min():.3f} to {each.max():.3f}",
                "{:.3f} to {:.3f}".format(*np.quantile(drawn, [0.025, 0.975])),
                "" if above is None else "{:+.3f} to {:+.3f}".format(*np.quantile(drawn - above, [0.025, 0.975])),
                f"{strict:.1%}",
                f"{loose:.1%}",
                "" if kind in ("rule", "counters") else f"{mean:.3%} / {positive.mean():.3%}",
            ]
            print("|", " | ".join([split, name, *cells]), "|", flush=True)
            above = drawn


if __name__ == "__main__":
    main()
