"""Changes what a workspace holds: adds, corrects and removes readings and context, and stores risks.

Drive files, smartctl's outputs and side tables go in. What comes out is new tables in the workspace and a committed
manifest that names them. Each change is committed whole or not at all. Read `build.py` first: it runs the two stages
of a build, `read_sources.py` and `map_days.py`.
"""
