"""Drive files, or a simulated fleet, to checked tables of readings. Knows nothing of RDF."""
