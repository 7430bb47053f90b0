"""Finds the predicates that the options of `classify` name, and removes those that must be left out."""

from collections.abc import Collection, Mapping
from typing import Any

from pyoxigraph import Store

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.graph.label_leaks import LabelLeak, find_label_leaks
from kgdrive.mapping.names import local_name


def leave_out(
    store: Store,
    known: Mapping[str, Any],
    ignore: Collection[str] = (),
    keep: Collection[str] = (),
    time_predicate: str | None = None,
) -> list[LabelLeak]:
    """Removes the predicates that give the `known` labels away from `store`, and returns them with the reasons."""
    ignored, kept = _named(store, ignore, "--ignore"), _named(store, keep, "--keep")
    if time_predicate in ignored:
        raise KgdriveError("--ignore names the --time-predicate, without which rows would see the future. Keep it.")
    found = find_label_leaks(store, known, time_predicate)
    leaks = {leak.predicate: leak for leak in found if leak.predicate not in kept | ignored}
    leaks |= {predicate: LabelLeak(predicate, "--ignore names it") for predicate in sorted(ignored)}
    for quad in [quad for quad in store if quad.predicate.value in leaks] if leaks else []:
        if not (classes := leaks[quad.predicate.value].classes) or str(quad.object)[1:-1] in classes:
            store.remove(quad)
    return list(leaks.values())


def find_time_predicate(store: Store, name: str) -> str:
    """Returns the IRI of the one predicate that --time-predicate names."""
    first, *others = sorted(_named(store, [name], "--time-predicate"))
    if others:
        raise KgdriveError(f"--time-predicate {name!r} could be {first} or {others[0]}. Write the full IRI.")
    return first


def _named(store: Store, names: Collection[str], option: str) -> set[str]:
    """Returns the IRIs of the predicates that an option names, in full or by their last part."""
    found, predicates = set(), {quad.predicate.value for quad in store} if names else set()
    for name in [names] if isinstance(names, str) else names:
        bare = name.removeprefix("<").removesuffix(">")
        if not (matches := {iri for iri in predicates if bare in (iri, local_name(iri))}):
            hint = suggest(local_name(bare), {local_name(iri) for iri in predicates})
            raise KgdriveError(f"{option} {name!r} is no predicate of the graph. {hint}")
        found |= matches
    return found
