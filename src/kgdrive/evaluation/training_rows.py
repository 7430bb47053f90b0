"""Prepares what the RGCN and the tabular models learn from, so that both get the same rows and the same facts."""

from datetime import date

from kgdrive.evaluation.labels import Outcomes
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.neighbours import usual_rates, with_neighbours
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Messages, Timeline


def training_rows(
    timeline: Timeline, until: date, settings: FeatureSettings
) -> tuple[Timeline, Outcomes, ChosenInputs]:
    """Returns the rows up to `until` that come before their entity's end, their outcomes, and the inputs to read."""
    past = with_peers(timeline.until(until).in_float32(), settings)
    rows, outcomes = Outcomes.before_the_end(past)
    inputs = ChosenInputs.choose(rows, settings)
    if inputs.neighbours:
        # Messages are computed from all of `past`, because `rows` leaves out the readings on which drives failed.
        inputs.usual_rates, is_kept = usual_rates(past, settings), Outcomes.of(past).days_left > 0
        for name, heard in with_neighbours(past, inputs.neighbours, settings).messages.items():
            rows = rows.with_messages(name, Messages(heard.lines[is_kept], heard.table))
    return rows, outcomes, inputs
