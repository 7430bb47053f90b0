"""Expert rules: SPARQL CONSTRUCT queries, run day by day to a fixed point."""
