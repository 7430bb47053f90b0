import numpy as np
import pytest

from kgdrive.graph.features import ChosenInputs, FeatureSettings
from kgdrive.graph.neighbours import with_neighbours
from kgdrive.graph.timeline import Link, Timeline

SETTINGS = FeatureSettings(counters=("errors",), neighbour_half_lives=(5,), neighbour_reach_days=20)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("direct", [False, True])
def test_a_row_hears_the_errors_and_earlier_failures_of_the_others_alone(seed, direct):
    random = np.random.default_rng(seed)
    entity, day = np.divmod(np.arange(6 * 40), 40)
    grew = (random.random((6, 40)) < 0.1) & (np.arange(40) > 0)
    errors, failed = grew.cumsum(1).ravel(), day == random.integers(60, size=6)[entity]
    is_linked = random.random((6, 6)) < 0.3
    rows, nodes = np.nonzero(is_linked[entity])
    timeline = Timeline(
        entity,
        day,
        failed,
        {"errors": errors.astype(np.float32)},
        {"link": Link(rows, nodes, list("abcdef"))},
        entity_links={"link": np.arange(6)} if direct else {},
    )
    heard = with_neighbours(timeline, ["link"], SETTINGS).messages["link"]

    routes = (is_linked if direct else is_linked @ is_linked.T.astype(int)) * ~np.eye(6, dtype=bool)
    signals = [(failed, 1), (grew.ravel() & (errors == 1), 0), (grew.ravel(), 0)]
    for column, (happened, delay) in enumerate(signals):
        age = day[:, None] - day[happened] - delay
        edges = routes[entity][:, entity[happened]] * (age >= 0)
        expected = [(edges * (age <= 20) * 0.5 ** (age / 5)).sum(1), (edges * (age < 30)).sum(1)]
        np.testing.assert_allclose(heard.table[heard.lines, :, column].T, expected, atol=1e-5)


@pytest.mark.parametrize(("partner", "is_heard"), [(1, True), (2, False), (-1, False)])
def test_a_link_to_entities_without_rows_is_named_as_unused(partner, is_heard):
    entity, day = np.divmod(np.arange(20), 10)
    links = {"cache": Link(np.arange(10), np.zeros(10, int), ["partner"])}
    timeline = Timeline(entity, day, day < 0, {}, links, entity_links={"cache": np.array([partner])})
    chosen = ChosenInputs.choose(timeline, SETTINGS)
    assert chosen.neighbours == ["cache"] * is_heard
    assert chosen.unused == ({} if is_heard else {"cache": "no training reading is of a drive that it leads to"})
