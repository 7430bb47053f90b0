"""The baselines, which work on plain columns and know nothing of RDF or torch.

A `Timeline` goes in, and a risk for each of its rows comes out. Read `counters` first, as its two rules are the
simplest predictors. `trees` (LightGBM) and `automl` (H2O) learn from the table that `features` builds, and `h2o_jobs`
runs H2O in a process of its own, which `h2o_process` manages. `regressors` holds the regression paper's models of the
days to failure, and `row_trees` is LightGBM for `classify`.
"""
