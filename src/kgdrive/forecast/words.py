"""Puts the graph's paths, terms and numbers into words for people, such as "48 pending sectors"."""

import re
from urllib.parse import unquote

from kgdrive.graph.neighbours import NEIGHBOURS
from kgdrive.graph.peers import PEERS
from kgdrive.sources.attributes import NAMES

_NAMES = NAMES | {"datacenter": "data centre", "drive/lot": "production lot", "sign": "rule's finding"}


def name_of(path: str) -> str:
    """Names a path: `smart197` is "pending sectors", and `pod/meanHumidity` is "pod mean humidity"."""
    if path in _NAMES:
        return _NAMES[path]
    if path.startswith(NEIGHBOURS):
        return f"neighbours by {name_of(path.removeprefix(NEIGHBOURS))}"
    if path.startswith(PEERS):
        return f"% of its {name_of(path.removeprefix(PEERS))} peers with growing errors"
    if found := re.fullmatch(r"smart(\d+)(\w*)", path):
        return f"SMART {found[1]} {found[2].lower()}".strip()
    steps = re.findall(r"(?:\w+://.*?#|\w+://.*/)?([^/]+)", path)
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(steps[-2:]).removeprefix("drive ")).lower()


def counted(number: float, path: str) -> str:
    """Returns a count with its unit, such as "48 pending sectors" or "1 spin retry"."""
    name = name_of(path)
    if number == 1:
        name = re.sub("ies$", "y", name).removesuffix("s")
    return f"{number:,.0f} {name}"


def neighbour_news(path: str, nodes: list[str], is_drive: bool, failures: int, first_errors: int, days: int) -> str:
    """Says the worst that a drive heard over a link in the last month. `is_drive` is for a link to other drives."""
    number, event = (failures, "failed") if failures else (first_errors, "had a first error")
    if is_drive:
        event = event if number else f"had new errors on {counted(days, 'days')}"
        if len(nodes) > 1 and number > 1:
            names = ", ".join(map(label, nodes))
            return f"{number:,} of its {name_of(path)} drives ({names}) {event} in the last month"
        return f"its {name_of(path)} {' or '.join(map(label, nodes))} {event} in the last month"
    if number:
        return f"{counted(number, 'drives')} of this {name_of(path)} {event} in the last month"
    return f"other drives of this {name_of(path)} had new errors {counted(days, 'times')} in the last month"


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def label(term: str) -> str:
    """Returns a quoted literal's text, or the last part of an IRI."""
    if term.startswith('"'):
        return term[1 : term.rindex('"')]
    return unquote(re.split("[/#]", term.rstrip("/#"))[-1])
