"""Changes what a workspace holds: adds, corrects and removes readings and context, and stores risks.

Drive files, smartctl's outputs and side tables go in. What comes out is new tables in the workspace and a committed
manifest that names them. Each change is committed whole or not at all. Read `build.py` first: it names the steps
of a build, of which `add_files.py` is the main one.
"""
