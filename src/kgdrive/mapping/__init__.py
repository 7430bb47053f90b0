"""Turns tables into RDF triples by the rules of a YARRRML mapping. Knows nothing of drives.

A mapping file and the tables that it names go in. Triple tables come out: Arrow tables with a row for each subject
and a column for each property, which can be stored as Parquet or written as N-Quads.

Read `map_tables` first, since it shows the whole path. `parse` turns the YAML into the classes of `rules`, `inputs`
and `read` open the sources, `engine` applies the rules to their rows, and `tables` defines the result.
"""
