import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kgdrive.rgcn import Relations
from kgdrive.rgcn.batch import Batch
from kgdrive.rgcn.network import Network
from kgdrive.rgcn.row_graph import RowGraph

ROWS, IDENTITIES, LINES = 12, 4, 3
CPU = torch.device("cpu")


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(0, 3), st.booleans())
def test_a_batch_gives_the_outputs_of_the_whole_graph(seed, layers, has_other_rows):
    random, rows = np.random.default_rng(seed), np.arange(ROWS)
    features, table = random.normal(size=(ROWS, 3)), random.normal(size=(LINES, 2))
    others, lines = random.integers(-1, ROWS, ROWS), random.integers(-1, LINES, ROWS)
    link = np.nonzero(random.random((ROWS, IDENTITIES)) < 0.4)
    graph = RowGraph.of(
        features,
        CPU,
        other_rows=[others] * has_other_rows,
        links=[link],
        identities=IDENTITIES,
        neighbourhoods=[(lines, table)],
    )
    torch.manual_seed(seed)
    network = Network(graph.shape(layers, width=5, outputs=2, bases=2, dropout=0.0)).double()

    # In the whole graph the rows come first, then the table's lines, and then the identities.
    each = [(others[others >= 0], rows[others >= 0])] * has_other_rows
    each += [(ROWS + LINES + link[1], link[0]), (ROWS + lines[lines >= 0], rows[lines >= 0])]
    types = np.repeat(np.arange(len(each)), [len(senders) for senders, _ in each])
    edges = Relations.from_edge_index(torch.tensor(np.hstack(each)), torch.tensor(types), len(each))
    whole = network(Batch([torch.tensor(features), torch.tensor(table)], [edges] * layers, ROWS))
    targets = torch.tensor(random.permutation(ROWS)[:5])
    torch.testing.assert_close(network(graph.cut(targets, layers)), whole[targets])


def test_an_edge_that_is_not_kept_sends_nothing_and_the_graph_is_left_unchanged():
    features, targets = np.ones((2, 1), np.float32), torch.arange(2)
    graph = RowGraph.of(features, CPU, links=[(np.array([0, 0, 1]), np.array([0, 1, 1]))], identities=2)
    kept = torch.tensor([[False, False], [True, True]])
    assert graph.cut(targets, 1, kept).edges[0].shares.tolist() == [[0, 0], [1, 0]]
    assert graph.cut(targets, 1).edges[0].shares.tolist() == [[0.5, 0.5], [1, 0]]
