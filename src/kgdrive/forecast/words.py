"""Plain names for the graph's paths and terms."""

import re
from urllib.parse import unquote

from kgdrive.graph.peers import PEERS

_NAMES = {
    "smart1": "read error rate",
    "smart4": "starts and stops",
    "smart5": "reallocated sectors",
    "smart7": "seek error rate",
    "smart9": "power-on hours",
    "smart10": "spin retries",
    "smart12": "power cycles",
    "smart184": "end-to-end errors",
    "smart187": "uncorrected reads",
    "smart188": "command timeouts",
    "smart189": "high-fly writes",
    "smart190": "airflow temperature",
    "smart193": "head load cycles",
    "smart194": "temperature",
    "smart196": "reallocation events",
    "smart197": "pending sectors",
    "smart198": "offline bad sectors",
    "smart199": "cable errors",
    "datacenter": "data centre",
    "sign": "rule's finding",
}


def name_of(path: str) -> str:
    """`smart197` is "pending sectors", and `pod/meanHumidity` is "pod mean humidity"."""
    if path in _NAMES:
        return _NAMES[path]
    if path.startswith(PEERS):
        return f"% of its {name_of(path.removeprefix(PEERS))} peers with growing errors"
    if found := re.fullmatch(r"smart(\d+)(\w*)", path):
        return f"SMART {found[1]} {found[2].lower()}".strip()
    steps = re.findall(r"(?:\w+://.*?#|\w+://.*/)?([^/]+)", path)
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(steps[-2:]).removeprefix("drive ")).lower()


def counted(number: float, path: str) -> str:
    """Such as "48 pending sectors"."""
    name = name_of(path)
    return f"{number:,.0f} {re.sub('(ie)?s$', lambda end: 'y' * bool(end[1]), name) if number == 1 else name}"


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def label(term: str) -> str:
    """A quoted literal's text, or the last part of an IRI."""
    if term.startswith('"'):
        return term[1 : term.rindex('"')]
    return unquote(re.split("[/#]", term.rstrip("/#"))[-1])
