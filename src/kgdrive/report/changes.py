"""Writes what `kgdrive predict --changes` and `kgdrive notify` print."""

import pandas as pd

from kgdrive.fleet.notify import Delivery
from kgdrive.report.text import TextTable, count


def describe_changes(found: pd.DataFrame, top: int) -> str:
    """Counts the changes that `kgdrive.changes` has `found`, and lists the `top` most urgent, or all for 0."""
    about = found.attrs
    period = f"{'in the simulated drives ' if about['simulated'] else ''}from {about['since']} to {about['today']}"
    if found.empty:
        return f"No change {period}."
    kinds = ", ".join(f"{kind} ({number:,})" for kind, number in found.groupby("change", sort=False).size().items())
    cells = found.drop(columns="date").head(top or len(found)).replace("", None).fillna("-")
    table = TextTable(list(cells.columns), cells.to_numpy().tolist())
    return f"{count(len(found), 'change')} {period}: {kinds}.\n\n{table}"


def describe_delivery(delivery: Delivery, is_test: bool) -> str:
    if is_test:
        outcome = f"the test failed ({delivery.problem})" if delivery.problem else "the test was sent"
    elif delivery.problem:
        outcome = f"sending failed ({delivery.problem}). {count(delivery.waiting, 'change')} will be tried again"
    else:
        outcome = f"sent {count(delivery.sent, 'change')}" if delivery.sent else "nothing new"
    return f"{delivery.receiver}: {outcome}."
