"""Experiments that measure how well models do. Each is a public function, and a command of the same name.

A workspace goes in (for `classify`, an RDF file and its labels), and a result object comes out, which `report` turns
into text or a page. Read `compare` first: it scores several predictors on one split. `backtest` replays a history with
retraining, `paper` and `regress` repeat the two papers' experiments, and `classify` labels the nodes of any graph.
"""
