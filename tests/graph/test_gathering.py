"""What the rows of a dated task get from small graphs, by way of `walks`, `histories` and `path_columns`."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, Store

from kgdrive.graph import GraphSpec, from_store
from kgdrive.graph.flat import FlatGraph
from kgdrive.graph.gathering import gather_inputs, unused_predicates
from kgdrive.graph.path_columns import DAY
from kgdrive.graph.walks import DatedGraph

CUTOFF = 600


def on(day):
    return f":on '{datetime.fromtimestamp(day * DAY, UTC).isoformat()}'"


def gather(turtle, rows):
    """The graph and the inputs of `rows`, each a node's name and a day. Those up to `CUTOFF` are learnt from."""
    store = Store()
    store.load(f"PREFIX : <urn:x:> :first a :Start ; {on(0)} . {turtle}", RdfFormat.TURTLE)
    flat = FlatGraph(from_store(store, GraphSpec(time="urn:x:on", time_unit="second")))
    terms = flat.terms(np.arange(len(flat))).to_pylist()
    nodes, days = np.array([terms.index(f"urn:x:{name}") for name, _ in rows]), np.array([day for _, day in rows])
    graph = DatedGraph(flat, CUTOFF * DAY, nodes)
    return graph, gather_inputs(graph, nodes, days * DAY, days <= CUTOFF, hops=2)


def plain(columns):
    return {re.sub("urn:x:|[<>]", "", name): column for name, column in columns.items()}


def heard(inputs, path, column):
    """One pooled column of a neighbourhood, for each row."""
    found = plain(inputs.neighbourhoods)[path]
    return np.where(found.lines >= 0, plain(found.columns)[column][found.lines], np.nan)


def weight(*ages, half_life=20):
    return pytest.approx(np.log1p(sum(0.5 ** (age / half_life) for age in ages) / 0.05), rel=1e-5)


def test_a_message_halves_with_each_half_life_and_ages_stop_with_the_graph():
    alerts = "".join(f"[] a :Alert ; :of :{name} ; {on(day)} ." for name, day in [("a", 60), ("a", 80), ("b", 100)])
    _, inputs = gather(alerts, [("a", 59), ("a", 100), ("a", 5000), ("b", 100)])
    assert list(plain(inputs.history)["Alert by of: weight, half-life 20"]) == [
        0,
        weight(20, 40),
        weight(20, 40),
        weight(0),
    ]


def test_a_row_hears_of_the_place_where_its_newest_dated_node_put_it():
    turtle = f"""
        :n1 :cage :c1 . :n2 :cage :c2 . :n3 :cage :c2 .
        [] a :Install ; :gpu :a ; :node :n1 ; {on(10)} . [] a :Install ; :gpu :a ; :node :n2 ; {on(50)} .
        [] a :Fault ; :at :n3 ; {on(30)} .
    """
    _, inputs = gather(turtle, [("a", 5), ("a", 49), ("a", 50)])
    found = heard(inputs, "newest Install by gpu: node/cage", "Fault by at/cage: weight, half-life 20")
    assert np.isnan(found[0]) and list(found[1:]) == [0, weight(20)]


@pytest.mark.parametrize(
    ("links", "path", "relation"),
    [
        (":a :mirror :b . :b :mirror :a .", "mirror", "of"),
        (":b :mirror :a .", "^mirror", "of"),
        (":pair :has :a, :b . :other :has :c, :d .", "^has", "of/^has"),
        (":a :knows :b, :b2 . :b2 :knows :c . [] a :Alert ; :of :b2 ; " + on(90) + " .", "knows", "of"),
    ],
)
def test_a_partner_is_heard_however_the_two_are_linked(links, path, relation):
    _, inputs = gather(f"{links} [] a :Alert ; :of :b ; {on(90)} .", [("a", 80), ("a", 90)])
    assert list(heard(inputs, path, f"Alert by {relation}: weight, half-life 20")) == [0, weight(0)]


@pytest.mark.parametrize(
    "results",
    [
        lambda name, day: f":a :has :{name} . :{name} a :Result ; {on(day)} .",
        lambda name, day: f":a :has :{name} . :{name} a :Result ; :in :r{day} . :r{day} {on(day)} . [] :in :r{day} .",
    ],
    ids=["pointed to", "dated by the race that it is part of"],
)
def test_a_dated_node_is_history_whichever_way_it_is_stated(results):
    _, inputs = gather(results("x", 20) + results("y", 40), [("a", 10), ("a", 30), ("a", 40)])
    assert list(plain(inputs.history)["Result by ^has: weight, half-life 20"]) == [0, weight(0), weight(0, 20)]


def test_a_later_date_and_a_record_that_states_one_are_not_seen():
    turtle = ":a :scrapped '1970-02-01' . :report :about :a ; :written '1970-02-01' ; :cost 5 ."
    facts = plain(gather(turtle, [("a", 30), ("a", 33)])[1].facts)
    assert np.array_equal(facts["scrapped age"], [np.nan, 2], equal_nan=True)
    assert np.array_equal(facts["^about/cost"], [np.nan, 5], equal_nan=True)


def test_each_predicate_that_gives_nothing_is_named_with_its_reason():
    turtle = f":a :size 1 ; :unit 'kg' . :b :size 2 ; :unit 'kg' . :far :away 3 . [] :of :a ; {on(700)} ."
    graph, inputs = gather(turtle, [("a", 10), ("b", 10)])
    reasons = plain(unused_predicates(graph, inputs, hops=2))
    assert reasons.keys() == {"unit", "away", "of"}
    assert "all alike" in reasons["unit"] and "not on a path" in reasons["away"] and "only after" in reasons["of"]


EVENTS = st.lists(
    st.tuples(st.sampled_from("AB"), st.integers(0, 5), st.integers(1, 900), st.integers(0, 3)), max_size=25
)


@settings(max_examples=15)
@given(EVENTS, st.integers(CUTOFF, 800))
def test_no_input_depends_on_a_later_node(events, last):
    def inputs_with(kept):
        places = "".join(f":u{n} :room :r{n % 2} ; :size {n} ." for n in range(6))
        dated = (
            f":e{n} a :{kind} ; :of :u{unit} ; {on(day)} ; :value {value} ; :code 'c{value}' ; :by :u{value}, :w{n} ."
            for n, (kind, unit, day, value) in enumerate(events)
            if kept(day)
        )
        _, inputs = gather(places + "".join(dated), [(f"u{n}", day) for n in range(6) for day in (300, CUTOFF, last)])
        return inputs.scaled()[0], inputs.table(np.arange(18))

    for whole, cut in zip(inputs_with(lambda day: True), inputs_with(lambda day: day <= last), strict=True):
        assert np.array_equal(whole, cut, equal_nan=True)


@pytest.mark.parametrize("days", [[100], [100, 200]])
def test_a_rows_node_is_not_hidden_until_a_later_event_that_it_points_to(days):
    turtle = f"""
        :a :size 1 ; :failedIn :old . :b :size 2 ; :failedIn :old . :c :size 3 ; :failedIn :new . :d :size 4 .
        :old {on(50)} . :new {on(700)} .
    """
    _, inputs = gather(turtle, [(name, day) for day in days for name in "abcd"])
    assert list(plain(inputs.facts)["size"]) == [1, 2, 3, 4] * len(days)


@pytest.mark.parametrize("day", [300, 700])
def test_a_lone_record_of_a_dated_node_is_not_seen_before_it(day):
    turtle = f":a :size 1 . :b :size 2 . :check {on(day)} . [] :of :a ; :during :check ; :cracks 3 ."
    _, inputs = gather(turtle + "[] :of :b ; :cracks 0 .", [("a", 100), ("b", 100)])
    assert not any(3 in column for column in inputs.facts.values())


def test_rows_may_themselves_be_parts_of_dated_nodes():
    turtle = f":a :race :r ; :grid 1 . :b :race :r ; :grid 2 . :c :race :s ; :grid 3 . :r {on(50)} . :s {on(90)} ."
    graph, _ = gather(turtle, [("a", 50), ("b", 50), ("c", 90)])
    assert sorted(graph.time[graph.time >= 0] // DAY) == [0, 50, 50, 50, 90, 90]
