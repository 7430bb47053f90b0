"""Draws the reports' charts. Scores and curves go in, and matplotlib figures come out. Read `style.py` first."""
