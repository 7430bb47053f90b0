"""What an operator sees: a workspace and a model go in, and each drive's verdict and reason come out.

`ranking` builds the list that `predict` returns, with the rules in `verdicts`. `explain` tells one drive's story, with
the help of `similar` and `neighbourhood`. `rates` counts failures by model and place, and `prometheus` writes the list
as metrics.
"""
