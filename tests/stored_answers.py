"""The answers that are recorded with the fixtures of formats 2 and 3, which every later release must give."""

import json
from dataclasses import asdict

import kgdrive
from kgdrive.workspace.folder import Workspace


def answers():
    """Asks the workspace in the current folder, and returns the answers as they would be read from JSON."""
    ranking = kgdrive.predict(model="rgcn", since="2025-01-04", device="cpu").dropna(subset="risk")
    found = {
        "info": asdict(kgdrive.info()),
        "triples": dict(kgdrive.query("SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p").rows),
        "events": [[each.kind, each.serial, each.day, each.note] for each in Workspace().manifest().derived.events],
        "risks": dict(zip(ranking["serial_number"], ranking["risk"].astype(float), strict=True)),
    }
    return json.loads(json.dumps(found, default=str))
