"""Answers SPARQL queries about a workspace's graph, and exports the graph.

A query and the workspace's triple tables go in, and an `Answer` comes out. Read `query` first. It has `prepare` check
the query, and `engines` chooses what runs it: `columns`, which reads the tables, or the Oxigraph store that `index`
keeps in step with them. The named queries are the files in `queries/`. `terms`, `mistakes` and `empty` help a user to
write a query. `export` writes the graph in other formats straight from the tables, and needs no store.
"""
