"""Drive failure as a learning task: a workspace goes in, and trained models and their risks come out.

`history` loads the workspace as a timeline of drives. `predictors` lists the kinds of model, `train` trains the RGCN
in `rgcn/`, `occlusion` finds the facts behind a risk, and `drift` says when a model should be doubted. The folder
`starter/` holds the model that ships with kgdrive.
"""
