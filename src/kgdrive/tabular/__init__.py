"""Baselines on plain columns. Knows nothing of RDF or torch."""
