"""Runs the public RML test suites, and compares the pairs of YARRRML and RML. Tests and a benchmark share this."""

import io
import re
from collections import Counter
from dataclasses import replace

from helpers import SHARED, dataset

from kgdrive import KgdriveError, map_tables
from kgdrive.mapping.parse import parse_mapping
from kgdrive.mapping.rules import Join
from kgdrive.mapping.term_rules import Term

SUITES, PAIRS = SHARED / "data/rml-turtle", SHARED / "data/yarrrml-pairs"
BASES = {"core": "http://example.com/", "legacy": "http://example.com/base/"}
_REMOTE = re.compile(r"^(wot-|oracle)|http-|sparql-update|database-as-source")


def cases():
    return sorted(path.parent for path in SUITES.glob("*/*/mapping.ttl"))


def database_of(case, load):
    """Loads a case's SQL, which doubles its backslashes, and returns the URL. Returns None for a case on files."""
    script = case / "resource.sql"
    return load()("SET standard_conforming_strings = off;" + script.read_text()) if script.exists() else None


def run_kgdrive(case, database):
    """Returns the N-Quads of a case, or None if it is refused."""
    try:
        map_tables(case / "mapping.ttl", output := io.BytesIO(), base=BASES[case.parent.name], database=database)
    except KgdriveError:
        return None
    return output.getvalue()


def outcome(case, output):
    """Returns "passes", "refused" or "wrong" for what an engine made of a case, which is None if it gave an error."""
    if output is None:
        return "passes" if (case / "error").exists() else "refused"
    try:
        is_right = not (case / "error").exists() and dataset(output) == dataset((case / "output.nq").read_bytes())
    except SyntaxError:
        return "wrong"
    return "passes" if is_right else "wrong"


def pairs():
    """Returns each YARRRML file that needs nothing remote, with its RML or, if it has none, its R2RML."""
    found = []
    for path in sorted(PAIRS.rglob("*")):
        if path.is_file() and path.suffix != ".ttl" and not _REMOTE.search(str(path.relative_to(PAIRS))):
            # A file such as mapping-shortcut1.yml is another spelling of mapping.yml, and shares its Turtle.
            stem = re.sub(r"-(shortcut)?\d$", "", name := path.name.split(".")[0])
            beside = (path.with_name(f"{each}.{kind}.ttl") for each in (name, stem) for kind in ("rml", "r2rml"))
            if turtle := next((each for each in beside if each.exists()), None):
                found.append((path, turtle))
    return found


def meaning(path):
    """Returns the statements without what has no effect: names, order, spacing in SQL, and where a condition is."""
    rules = parse_mapping(path.read_text(), str(path), BASES["core"])

    def subjects(rule):
        sources = [replace(source, query=" ".join((source.query or "").split())) for source in rule.sources]
        return [(source, *plain(term, rule.conditions)) for source in sources for term in rule.subjects or [None]]

    def plain(term, conditions=()):
        if not isinstance(term, Term):
            return term, frozenset(conditions)
        return replace(term, conditions=()), frozenset(term.conditions + conditions)

    def objects(line):
        if not isinstance(line.object, Join):
            return [plain(line.object, line.conditions)]
        return [
            (each, frozenset(line.object.keys), line.conditions) for each in subjects(rules.maps[line.object.parent])
        ]

    found = Counter()
    for rule in rules.maps.values():
        for subject in subjects(rule):
            found[subject] += 1
            for line in rule.statements:
                found.update(
                    (subject, line.predicate, each, frozenset(line.graphs), line.inverse) for each in objects(line)
                )
    return found
