"""Prepares what the RGCN and the tabular models learn from, so that both get the same rows and the same facts."""

from datetime import date

from kgdrive.evaluation.labels import Outcomes
from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.neighbours import usual_rates, with_neighbours
from kgdrive.graph.peers import with_peers
from kgdrive.graph.timeline import Timeline


def training_rows(
    timeline: Timeline, until: date, settings: FeatureSettings
) -> tuple[Timeline, Outcomes, ChosenInputs]:
    """Returns the rows up to `until`, their outcomes, and the inputs to read.

    A model may learn only from the rows that `Outcomes.before_the_end` marks. The few others stay in the timeline,
    because taking them out would copy every column.
    """
    past = with_peers(timeline.until(until).in_float32(), settings)
    outcomes = Outcomes.of(past)
    inputs = ChosenInputs.choose(past, settings, outcomes.before_the_end)
    if inputs.neighbours:
        inputs.usual_rates = usual_rates(past, settings)
    return with_neighbours(past, inputs.neighbours, settings), outcomes, inputs
