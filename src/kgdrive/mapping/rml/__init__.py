"""Reads RML and R2RML in Turtle into the same rules that YARRRML gives.

Read `triples_maps` first. `turtle` loads the file as resources that know their lines, and hides the differences between
today's vocabulary and the older ones. `term_maps`, `expressions`, `logical_sources` and `logical_targets` each read one
kind of resource.
"""
