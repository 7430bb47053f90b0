"""Rebuilds the starter model and its card from Backblaze's two reference histories.

To test how well the settings transfer, a model is first trained on each history alone and scored on the other. Those
scores go into the card. The model that ships is then trained on both.
"""

from dataclasses import replace
from datetime import date

import numpy as np
from reference import HORIZON, SPLITS, History, arguments, scores
from starter_by_make import measure as measure_by_make

from kgdrive.forecast.predictors import STARTER, STARTER_FOLDER, make_card, new_predictor
from kgdrive.forecast.rgcn.predictor import RGCNPredictor
from kgdrive.forecast.rgcn.settings import Settings
from kgdrive.forecast.words import label
from kgdrive.graph.timeline import Link, Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS
from kgdrive.workspace.models import write_model

MODEL = "drive/model"
# A counter's curve learned on one fleet transfers poorly to another, so the priors are far tighter than usual.
RECIPE = Settings(
    counters=ERROR_COUNTERS,
    level_slope=0.3,
    level_precision=1000,
    growth_precision=30,
    correction_failures=2000,
    # How often a drive's neighbours fail would not transfer either. It hears its own earlier readings instead.
    neighbour_half_lives=(),
    pooled=False,
    windows=(7, 28),
    lags=(1, 7),
    layers=3,
    epochs=10,
)


def portable(timeline: Timeline) -> Timeline:
    """Keeps the error counters and the drive model. Age, heat and load cycles would not transfer to other fleets."""
    values = {name: column for name, column in timeline.values.items() if name in ERROR_COUNTERS}
    return replace(timeline, values=values, links={MODEL: timeline.links[MODEL]})


def joined(one: Timeline, other: Timeline) -> Timeline:
    def column(timeline: Timeline, name: str) -> np.ndarray:
        return timeline.values.get(name, np.full(len(timeline), np.nan, np.float32))

    links = [timeline.links[MODEL] for timeline in (one, other)]
    names = sorted({name for link in links for name in link.names})
    return Timeline(
        np.concatenate([one.entity, other.entity + one.entity.max() + 1]),
        np.concatenate([one.day, other.day]),
        np.concatenate([one.failed, other.failed]),
        {name: np.concatenate([column(one, name), column(other, name)]) for name in ERROR_COUNTERS},
        {
            MODEL: Link(
                np.concatenate([links[0].rows, links[1].rows + len(one)]),
                np.concatenate([np.searchsorted(names, link.names)[link.codes] for link in links]),
                names,
            )
        },
        one.traits,
    )


def fitted(timeline: Timeline) -> RGCNPredictor:
    predictor = RGCNPredictor(RECIPE)
    predictor.fit(timeline, date.max)
    return predictor


def main() -> None:
    args = arguments(__doc__).parse_args()
    histories = {name: History(args.backblaze, args.work, name) for name in SPLITS}
    timelines = {name: portable(history.disks) for name, history in histories.items()}
    makes = sorted(map(label, histories["2013"].disks.links["drive/model/manufacturer"].names))
    notes = [
        "Trained on Backblaze Drive Stats: https://www.backblaze.com/b2/hard-drive-test-data.html",
        f"It has seen Backblaze's hard disks of April to December 2013 ({', '.join(makes)}) and its Seagate "
        "ST4000DM000 of January to June 2018. It has seen no later drive, and none outside a data centre.",
    ]
    for source, target in (("2013", "2018"), ("2018", "2013")):
        history, predictors = histories[target], (fitted(timelines[source]), new_predictor("counters"))
        for since in (history.first_day, history.since):
            rows = history.rows(since)
            ours, rule = (scores(rows, history.risks(p, timelines[target], rows)) for p in predictors)
            notes.append(
                f"Trained on {source} alone and scored on {target} from {since}: average precision "
                f"{ours.average_precision:.3f}, against {rule.average_precision:.3f} for the sum of counters; at 1% "
                f"false alarms it catches {ours.caught_at_1_percent:.0%}, against {rule.caught_at_1_percent:.0%}."
            )
            print(notes[-1], flush=True)
    both = joined(*timelines.values())
    predictor = fitted(both)
    card = make_card(histories["2018"].manifest, STARTER, "rgcn", predictor, both, HORIZON)
    write_model(STARTER_FOLDER, card.model_copy(update={"notes": notes}), predictor.save())
    measure_by_make(args.backblaze, args.work)
    print(f"Wrote {sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()):,} bytes to {STARTER_FOLDER}.")


if __name__ == "__main__":
    main()
