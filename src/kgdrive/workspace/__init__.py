"""The workspace: the folder in which kgdrive keeps its graph and its trained models.

Triple tables, checked readings and model files go in, and the same come out with their content verified. A stored
table never changes. The manifest lists the tables that make up the graph, so replacing that one file commits a
change. Read `manifest.py` first, then `folder.py` and `day_files.py`.
What to store is decided in `kgdrive.ingest`.
"""
