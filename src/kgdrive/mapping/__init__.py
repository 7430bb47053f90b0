"""Turns tables into RDF triples by the rules of a YARRRML or RML mapping. Knows nothing of drives.

A mapping file and the tables that it names go in. Triple tables come out: Arrow tables with a row for each subject
and a column for each property, which can be stored as Parquet or written as RDF.

Read `map_tables` first, since it shows the whole path. `parse` turns a mapping into the classes of `rules`, through
`parse_yarrrml` or `rml`. `inputs` and `read` open the sources, `engine` applies the rules and their `functions` to the
rows, `tables` defines the result, and `outputs` writes it.
"""
