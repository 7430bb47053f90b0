import numpy as np
import torch

from kgdrive.rgcn.batch import Batch, Shape
from kgdrive.rgcn.network import Network, relu_with_dropout
from kgdrive.rgcn.segments import Sparse


def test_dropout_drops_its_share_and_passes_the_gradient_of_the_rest():
    torch.manual_seed(0)
    x = torch.randn(33_333, 3, requires_grad=True)
    out = relu_with_dropout(x.clone(), 0.2)
    out.sum().backward()
    np.testing.assert_allclose(((out == 0) & (x > 0)).sum(0) / (x > 0).sum(0), 0.2, atol=0.01)
    torch.testing.assert_close((out, x.grad), (1.25 * x.relu() * (out != 0), 1.25 * (out > 0)))


def test_sparse_features_give_the_states_and_gradients_of_dense_ones():
    torch.manual_seed(0)
    dense, network = torch.randn(9, 5) * (torch.rand(9, 5) < 0.4), Network(Shape([5], [4], [], outputs=2))
    sparse, weight = Sparse(*dense.nonzero().T, dense[dense != 0], (9, 5)), network.encoders[0].weight
    states = network.embed(Batch([sparse], [], 9)), network.encoders[0](dense).relu()
    torch.testing.assert_close(*((each, torch.autograd.grad(each.square().sum(), weight)) for each in states))
