"""YARRRML and tables to triple tables. Knows nothing of drives."""
