import numpy as np
import pytest
import torch

from kgdrive.rgcn.controls import Controls
from kgdrive.rgcn.paper import fit_paper_network, untrained
from kgdrive.rgcn.value_graph import ValueGraph


def graph_of(**values):
    return ValueGraph.of(values, True, torch.device("cpu"))


def test_it_learns_a_status_that_the_values_show_and_reads_no_test_label():
    random = np.random.default_rng(0)
    values = {name: random.choice(np.float32([0, 0, 0, 0, 8, 300, np.nan]), 600) for name in "abc"}
    graph, part, failed = graph_of(**values), np.arange(600) % 3, values["a"] == 300

    def fitted(labels, epochs):
        fit = fit_paper_network(graph, labels, part == 0, part == 1, Controls(epochs=epochs), seed=0)
        assert fit.history.validation_accuracy[fit.history.best_epoch - 1] == max(fit.history.validation_accuracy)
        return fit.probability[graph.node]

    assert ((fitted(failed, 250) > 0.5) == failed)[part == 2].mean() > 0.98
    np.testing.assert_array_equal(fitted(failed, 5), fitted(failed ^ (part == 2), 5))


def test_it_stops_when_the_validation_rows_only_get_worse(monkeypatch):
    monkeypatch.setattr("kgdrive.rgcn.paper._PATIENCE", 5)
    train = np.arange(40) < 20
    history = fit_paper_network(graph_of(a=np.zeros(40, np.float32)), train, train, ~train, Controls(), seed=0).history
    assert len(history.train_loss) == history.best_epoch + 5 < 100


@pytest.mark.parametrize(
    ("controls", "widths", "has_bases"),
    [(Controls(), [8, 8, 16, 16], True), (Controls(2), [8, 16], True), (Controls(3, 5, 0), [5] * 3, False)],
)
def test_the_layers_are_the_papers_unless_the_controls_change_them(controls, widths, has_bases):
    network, _ = untrained(graph_of(a=np.zeros(4, np.float32)), controls)
    assert [layer.root.shape[1] for layer in network.layers] == widths
    assert {layer.comp is not None for layer in network.layers} == {has_bases}
