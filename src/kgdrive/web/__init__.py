"""The web server of `kgdrive serve`: pages for people, and a JSON API, metrics and a SPARQL endpoint for programs.

A workspace goes in, and HTTP responses come out. The server never adds readings or trains a model. Read `server.py`
first: it puts the routes together. `live_workspace.py` holds the scored fleet that the pages and the API show.
"""
