"""Shows results as text and as files. No logic of its own."""
