"""Turns what the contexts say about drives, their models and their places into columns, such as `bay`."""

import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from kgdrive.fleet.census import Census
from kgdrive.ingest.context_values import NO_VALUE, context_values
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import RDF_TYPE
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest
from kgdrive.workspace.parts import read_table
from kgdrive.workspace.selection import subjects_with, triples_with
from kgdrive.workspace.vocabulary import KG, PREFIXES

_LABEL = PREFIXES["rdfs"] + "label"
# The list's columns that name a node which a context may describe, each with that node's class.
_CLASSES = {"model": "DriveModel", "datacenter": "DataCenter", "pod": "Pod", "host": "Host"}
_BAY, _SLOT = KG + "bay", KG + "enclosureSlot"
_CAN_END = [_BAY, _SLOT, KG + "group", KG + "droppedFrom"]
_NOT_SHOWN = [_LABEL, KG + "groupSize", KG + "lostDrives"]
_FIRST = ("bay", "group", "group_redundancy")
_RESERVED = ("date", "serial_number", "risk", "verdict", "reason", "state", "device", "location", *_CLASSES)
_STEPS = 3  # such as from a drive to its rack, to the rack's row, and to the row's humidity


@dataclass(frozen=True)
class DriveContext:
    """The workspace's contexts, as they stood on the census's last day.

    Attributes:
        values: The rows of `context_values`, each with `text`: the value, or its name if it is a node.
        nodes: The IRIs of drives by serial number, and of models and places by name, under the list's column names.
    """

    values: pd.DataFrame
    nodes: dict[str, dict[str, str]]

    @classmethod
    def load(cls, workspace: Workspace, manifest: Manifest, census: Census) -> Self:
        values = context_values(workspace, manifest, census.last)
        if values.empty:
            return cls(values.assign(text=""), {"serial_number": {}})
        facts, labels = read_table(workspace, manifest.facts), dict[str, str]()
        for subjects, texts in triples_with(facts, _LABEL):
            labels |= dict(zip(subjects.to_pylist(), map(str, texts.to_pylist()), strict=True))
        nodes = {"serial_number": dict(zip(census.serials.to_pylist(), census.nodes.to_pylist(), strict=True))}
        for column, kind in _CLASSES.items():
            nodes[column] = {labels.get(node, ""): node for node in subjects_with([facts], RDF_TYPE, [KG + kind])}
        is_node = values["kind"] == "node"
        names = {node: labels.get(node) or local_name(node) for node in values["value"][is_node].unique()}
        values["text"] = values["value"].mask(is_node, values["value"].map(names))
        values = values[~(values["predicate"].isin(_CAN_END) & (values["text"] == NO_VALUE))]
        # The enclosure's name for a slot stands in for a bay that no person has named.
        has_bay = values["thing"].isin(values["thing"][values["predicate"] == _BAY])
        return cls(values[~(has_bay & (values["predicate"] == _SLOT))].replace({"predicate": {_SLOT: _BAY}}), nodes)

    def of(self, name: str) -> pd.DataFrame:
        """Returns the values of the predicate kg:`name`."""
        return self.values[self.values["predicate"] == KG + name]

    def columns(self, drives: pd.DataFrame) -> pd.DataFrame:
        """Returns a column for each kind of context that any of `drives` has. Several values are joined by commas.

        Args:
            drives: A row for each drive, with its `serial_number` and, where known, its model and places.
        """
        if self.values.empty:
            return pd.DataFrame(index=drives.index)
        found = []
        for column in self.nodes.keys() & set(drives.columns):
            things = drives[column].map(self.nodes[column]).dropna().astype(self.values["thing"].dtype)
            prefix = "" if column == "serial_number" else f"{column}_"
            found += self._reached(pd.DataFrame({"row": things.index, "thing": things, "prefix": prefix}))
        columns = {}
        for name, cells in pd.concat(found).groupby("name") if found else ():
            is_taken = name in _RESERVED or name in drives.columns
            columns[f"{_snake_case(cells['context'].min())}_{name}" if is_taken else str(name)] = _column(cells)
        order = [*(name for name in _FIRST if name in columns), *(name for name in columns if name not in _FIRST)]
        return pd.DataFrame({name: columns[name].reindex(drives.index) for name in order}, drives.index)

    def _reached(self, starts: pd.DataFrame) -> list[pd.DataFrame]:
        """Follows links from each row's `thing`, and returns the values on the way, each with a column's `name`."""
        drives = list(self.nodes["serial_number"].values())
        values = self.values[~self.values["predicate"].isin(_NOT_SHOWN)]
        values = values.assign(step=values["predicate"].map(lambda iri: _snake_case(local_name(iri))))
        is_to_drive = (values["kind"] == "node") & values["value"].isin(drives)
        # A node that links to a drive, such as a ticket, is shown under the name of its context.
        back = values[is_to_drive & ~values["thing"].isin(drives)]
        back = back.assign(thing=back["value"], value=back["thing"], text=back["thing"].map(local_name))
        values = pd.concat([values.drop(back.index), back.assign(step=back["context"].map(_snake_case))])
        found = []
        for _ in range(_STEPS):
            if (reached := starts.merge(values, on="thing")).empty:
                break
            found.append(reached := reached.assign(name=reached["prefix"] + reached["step"]))
            links = reached[(reached["kind"] == "node") & ~reached["value"].isin(drives)]
            links = links[links["predicate"] != KG + "droppedFrom"]
            starts = pd.DataFrame({"row": links["row"], "thing": links["value"], "prefix": links["name"] + "_"})
        return found


def as_texts(columns: pd.DataFrame) -> dict[str, str]:
    """Returns the context columns of a single drive as text."""
    return {str(name): str(cells.iloc[0]) for name, cells in columns.items()}


def _column(cells: pd.DataFrame) -> pd.Series:
    texts = cells.drop_duplicates(["row", "text"]).set_index("row")["text"]
    if not (is_several := texts.index.duplicated(keep=False)).any() and (cells["kind"] == "number").all():
        return pd.to_numeric(texts, errors="coerce", dtype_backend="numpy_nullable")
    return pd.concat([texts[~is_several], texts[is_several].groupby("row").agg(", ".join)])


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", name).lower()
