import numpy as np

from kgdrive.rgcn.paper import PaperRGCN


def test_it_learns_a_status_that_the_values_show_and_reads_no_test_label():
    random = np.random.default_rng(0)
    values = {name: random.choice(np.float32([0, 0, 0, 0, 8, 300, np.nan]), 600) for name in "abc"}
    part = np.arange(600) % 3
    failed = values["a"] == 300

    def fitted(labels, epochs):
        model = PaperRGCN(epochs=epochs)
        history = model.fit(values, labels, part == 0, part == 1)
        assert history.validation_accuracy[history.best_epoch - 1] == max(history.validation_accuracy)
        return model.probability(values)

    assert ((fitted(failed, 250) > 0.5) == failed)[part == 2].mean() > 0.98
    np.testing.assert_array_equal(fitted(failed, 5), fitted(failed ^ (part == 2), 5))


def test_it_stops_when_the_validation_rows_only_get_worse(monkeypatch):
    monkeypatch.setattr("kgdrive.rgcn.paper._PATIENCE", 5)
    train = np.arange(40) < 20
    history = PaperRGCN().fit({"a": np.zeros(40, np.float32)}, train, train, ~train)
    assert len(history.train_loss) == history.best_epoch + 5 < 100
