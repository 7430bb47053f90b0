"""Judges predictions, without knowing which model made them.

A `Timeline` and a risk for each of its rows go in. Labels, metrics, confidence intervals and the points of curves
come out. Read `labels` first, which defines what counts as a failure to predict, and then `metrics`. `predictor` is
the interface that every model implements, and `splits` decides where a history is cut into training and test days.
"""
