"""What an operator sees: a workspace and a model go in, and each drive's state, verdict and reason come out.

Read `state` first. `last_readings` gives it each drive's last reading from `census`, its risk from `scored`, and its
verdict from the rules in `verdicts`, as steadied by `steady`. `ranking` makes the list that `predict` returns, and
`prometheus` writes it as metrics. `explain` tells one drive's story, with the help of `similar` and `neighbourhood`.
`rates` counts failures by model and place. `plan` looks ahead, with `failure_counts`, and with `survival` from each
drive's `lives`.

A day is worked out once, and then read from the workspace's cache (docs/cache.md). `blocks` keeps its rows, from which
`past` reads the wanted `spans`. `news` keeps what neighbours sent, `risks` the risks, and `kept_findings` the verdicts.
"""
