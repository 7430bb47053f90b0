"""Runs expert rules, which are SPARQL CONSTRUCT queries, until they conclude nothing new.

The rules' texts and the workspace's triples go in, and tables of conclusions come out. Read `rule` first, which parses
one rule, then `program`, which orders the rules and decides what each may see. `daily` and `hindsight` gather those
triples and store the conclusions, `run` repeats the rules, and `evaluate` gives one rule to a SPARQL engine. The rules
in `shipped/` come with the package.
"""
