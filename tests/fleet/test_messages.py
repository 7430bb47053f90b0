from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from kgdrive.fleet.changes import KINDS, URGENT, Change
from kgdrive.fleet.messages import MOST_LINES, MOST_MESSAGES, messages


@given(st.dictionaries(st.sampled_from(KINDS), st.integers(0, 70), max_size=4))
def test_each_change_is_in_one_message_and_each_urgent_one_is_named(counts):
    changes = [
        Change(date=date(2024, 1, 1), change=kind, name=f"{kind}-{number}.", reason="a\nb")
        for kind, count in counts.items()
        for number in range(count)
    ]
    found = messages(changes, simulated=True)
    assert [change for message in found for change in message.changes] == changes
    assert len(found) == len(changes) or len(changes) > MOST_MESSAGES
    for message in found:
        assert "simulated" in message.title and message.body.count("\n") <= MOST_LINES
        assert all(change.name in message.body for change in message.changes if change.change in URGENT)
