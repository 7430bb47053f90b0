"""Draws conclusions from the graph with expert rules, and checks the graph against SHACL shapes.

A workspace's triple tables go in, with rules (SPARQL CONSTRUCT queries) or shapes (Turtle files). Rules give derived
tables in the same workspace, and shapes give a list of problems. Read `infer` first for rules, and `validate` for
shapes. Both hold triples in memory as `triples.Triples`. `update` keeps the conclusions current when readings change.
"""
