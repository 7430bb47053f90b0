"""Runs expert rules, which are SPARQL CONSTRUCT queries, until they conclude nothing new.

The rules' texts and the workspace's triples go in, and tables of conclusions come out. Read `rule` first, which parses
one rule, then `program`, which orders the rules and decides what each may see. `daily` and `hindsight` gather those
triples and store the conclusions, and `run` has Oxigraph evaluate the rules. `syntax`, `patterns` and `prune` only
make that faster, by leaving out the triples that a rule cannot use. The rules in `shipped/` come with the package.
"""
