import copy
import io

import numpy as np
import pytest
import torch
from pyoxigraph import RdfFormat, Store
from torch_geometric.loader.utils import filter_hetero_data

from kgdrive.graph import GraphSpec, from_store

PEOPLE = ["e:a", "e:b", "e:c"]


@pytest.fixture
def data():
    """Has as many people as they have numbers and classes."""
    store = Store()
    turtle = """:c a :P ; :x 3 ; :is :w . :a a :P ; :x 1 ; :y 0 ; :is :u . :b a :P ; :x 2 ; :z 0 ; :is :v .
        :a :in :k . :c :in :l ."""
    store.load("PREFIX : <e:> " + turtle, RdfFormat.TURTLE)
    return from_store(store, GraphSpec("e:P", label="e:is", prefixes={"": "e:"}))


def test_terms_are_indexed_like_a_tensor(data):
    terms = data["P"].terms
    assert (len(terms), list(terms), terms[-1], terms[torch.tensor(1)]) == (3, PEOPLE, "e:c", "e:b")
    for nodes in (slice(1, 2), [1], np.array([1]), torch.tensor([1]), torch.tensor([False, True, False])):
        assert terms[nodes].tolist() == ["e:b"]
    assert "e:b" in terms and "e:k" not in terms
    assert (terms == "e:b").tolist() == [False, True, False]
    assert repr(terms) == "Terms(['e:a', 'e:b', 'e:c'], length=3)"
    with pytest.raises(IndexError):
        terms[3]


@pytest.mark.parametrize("nodes", [[2, 0], [2], [2, 1, 0], [False, True, True]])
def test_a_subgraph_names_its_own_nodes(data, nodes):
    for whole in (data, data.clone().to("cpu"), copy.copy(data)):
        people = whole.subgraph({"P": torch.tensor(nodes)})["P"]
        assert people.terms.tolist() == [PEOPLE[int(x) - 1] for x in people.x[:, 0]] == list(np.array(PEOPLE)[nodes])
        assert (people.x_names, people.classes) == (["x", "y", "z"], ["u", "v", "w"])


def test_a_graph_can_be_saved_and_sampled(data):
    torch.save(data, file := io.BytesIO())
    assert torch.load(io.BytesIO(file.getvalue()), weights_only=False)["P"].terms.tolist() == PEOPLE
    batch = filter_hetero_data(data, {"P": torch.tensor([2])}, {}, {}, {})  # what PyG's own loaders call
    assert (batch["P"].x[0, 0], batch["P"].x_names) == (3, ["x", "y", "z"])
