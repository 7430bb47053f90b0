"""The workspace, its Oxigraph index, and SPARQL. Knows nothing of torch."""
