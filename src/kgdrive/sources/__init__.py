"""Reads what is known about drives from outside, and checks it. Knows nothing of RDF.

Backblaze's daily tables and smartctl's JSON go in. Arrow tables of readings come out, with one row for each drive and
day and with Backblaze's column names, ready for `ingest` to map and store.

Read `readings` first, since it defines that table. `discover` finds the input files, the `smartctl` package reads
smartctl's output, `fetch` downloads Backblaze's archives, and `simulated` makes up a fleet for the demo and the tests.
"""
