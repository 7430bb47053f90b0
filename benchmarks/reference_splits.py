"""Trains each predictor on the two reference splits, and prints the rows of docs/results.md."""

import numpy as np
import pandas as pd
from reference import SPLITS, History, arguments, scores

from kgdrive.evaluation.bootstrap import resampled_ap
from kgdrive.forecast.predictors import new_predictor

# Each row's kind of predictor, and changes to its settings.
ROWS = {
    "rule": ("rule", {}),
    "counters": ("counters", {}),
    "lightgbm-alone": ("lightgbm", {"neighbour_half_lives": ()}),
    "lightgbm": ("lightgbm", {}),
    "rgcn": ("rgcn", {}),
    "no-layers": ("rgcn", {"layers": 0}),
    "own-history": ("rgcn", {"layers": 1}),
}
DIFFERENCES = [("rgcn", "lightgbm"), ("own-history", "no-layers"), ("rgcn", "own-history"), ("rgcn", "no-layers")]
RESAMPLES = 1000


def auroc_draws(drive: np.ndarray, positive: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Returns the AUROC, and then its value on resamples of the failing drives, which cause nearly all its error."""
    others = np.sort(risk[~positive])
    beaten = sum(np.searchsorted(others, risk[positive], side) for side in ("left", "right")) / (2 * len(others))
    failing = pd.factorize(drive[positive])[0]
    count = failing.max() + 1
    copies = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    copies = np.vstack([np.ones(count), copies])
    return copies @ np.bincount(failing, beaten) / (copies @ np.bincount(failing))


def interval(draws: np.ndarray, form: str = ".3f") -> str:
    return " to ".join(format(end, form) for end in np.quantile(draws, [0.025, 0.975]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split", choices=SPLITS, action="append")
    parser.add_argument("--row", choices=ROWS, action="append")
    args = parser.parse_args()
    print("| Split | Predictor | AP | Seeds | Interval | AUROC | At 0.2% | At 1% | Mean risk / observed |")
    for split in args.split or SPLITS:
        history, precisions, areas = History(args.backblaze, args.work, split), {}, {}
        rows = history.rows(history.since)
        drive, positive = pd.factorize(rows["serial_number"])[0], rows["positive"].to_numpy()
        for name in args.row or ROWS:
            (kind, changes), figures, draws, area_draws = ROWS[name], [], [], []
            for seed in range(1 if kind in ("rule", "counters") else args.seeds):
                predictor = new_predictor(kind, seed=seed, controls=changes)
                predictor.fit(history.disks, history.until)
                risk = history.risks(predictor, history.disks, rows)
                figures.append([*scores(rows, risk), risk.mean()])
                draws.append(resampled_ap(drive, positive, risk))
                area_draws.append(auroc_draws(drive, positive, risk))
            (ap, strict, loose, mean), each = np.mean(figures, 0), np.array(figures)[:, 0]
            precisions[name], areas[name] = np.mean(draws, 0), np.mean(area_draws, 0)
            cells = [f"{ap:.4f}", f"{each.min():.3f} to {each.max():.3f}", interval(precisions[name])]
            cells += [f"{areas[name][0]:.4f}", f"{strict:.1%}", f"{loose:.1%}"]
            cells.append("" if kind in ("rule", "counters") else f"{mean:.3%} / {positive.mean():.3%}")
            print("|", " | ".join([split, name, *cells]), "|", flush=True)
        for one, other in DIFFERENCES:
            if {one, other} <= precisions.keys():
                ap_gain, area_gain = precisions[one] - precisions[other], (areas[one] - areas[other])[1:]
                print(
                    f"{split}, {one} minus {other}: AP {interval(ap_gain, '+.3f')}, AUROC {interval(area_gain, '+.3f')}"
                )


if __name__ == "__main__":
    main()
