"""Reads tables from files as people save them, and writes tables back. It knows nothing of drives or RDF.

A CSV, Excel, Parquet, JSON or XML file, or a database's table, goes in. A `RawTable` comes out, which streams Arrow
batches and can name any row's file and line. Read `table.py` first, and then `opening.py`, which picks the reader for a
file. `records.py` makes tables of JSON and XML, and `sql_table.py` of databases. `dates.py` and `numbers.py` turn the
text in the cells into values, and `writing.py` saves results.
"""
