"""Checks that the training, validation and test rows of `classify` make a fair experiment."""

import logging
from itertools import combinations, pairwise

from kgdrive._common.errors import KgdriveError
from kgdrive.experiments.node_labels import LabelRows
from kgdrive.formats.table import loose_name
from kgdrive.graph.times import ALWAYS

log = logging.getLogger(__name__)

_MANY_CLASSES = 20


def check_tables(training: LabelRows, validation: LabelRows, test: LabelRows, numeric: bool) -> None:
    """Raises an error if nothing can be learnt or a row is in two tables, and warns of likely mistakes."""
    if (distinct := len(set(training.labels))) < 2:
        raise KgdriveError(
            f"{training.name} needs two different labels or more, and has {distinct}. Check --label-column."
        )
    if validation.name and not len(validation):
        raise KgdriveError(f"{validation.name} has no labels. Check --label-column, or leave out --val.")
    for one, other in combinations((training, validation, test), 2):
        rows = set(zip(one.nodes, one.times, strict=True))
        for node, time in filter(rows.__contains__, zip(other.nodes, other.times, strict=True)):
            when = "" if time == ALWAYS else " at the same time"
            raise KgdriveError(
                f"{node} is in both {one.name} and {other.name}{when}, which would flatter the score. Keep it in one."
            )
    for table in (training, validation):
        last = max(table.times, default=ALWAYS)
        if early := sum(time < last for time in test.times):
            log.warning(
                "%s has rows that are later than %s of those in %s. Their scores are then no test of a forecast.",
                *(table.name, f"{early:,}", test.name),
            )
    if not numeric:
        _check_classes(training.name, sorted({*training.labels, *validation.labels}), test)


def _check_classes(name: str, classes: list[str], test: LabelRows) -> None:
    for one, other in pairwise(sorted(classes, key=loose_name)):
        if loose_name(one) == loose_name(other) and any(map(str.isalpha, one)):
            log.warning("%s has both %r and %r. They count as two labels.", name, one, other)
    if unseen := sorted(set(test.labelled().labels).difference(classes)):
        log.warning("%s has labels that %s lacks, such as %r. Those nodes count as wrong.", test.name, name, unseen[0])
    if len(classes) > _MANY_CLASSES and all(loose_name(label).isdigit() for label in classes):
        log.warning(
            "%s has %s different numbers, and each is a class. --numeric predicts a number.", name, len(classes)
        )
