from fleet_helpers import asleep, build, days_ago, disk

import kgdrive


def noted(output, group, lost=0):
    groups = [{"group": group, "redundancy": 1, "size": 2, "lost": lost, "dropped": False}] if group else []
    return output | {"kgdrive_layout": {"groups": groups, "slot": None}}


def group_on(ago):
    return kgdrive.explain("A", date=days_ago(ago)).context.get("group")


def test_only_changes_are_stored_in_whatever_order_the_days_come():
    build(*(noted(disk("A", "sda", ago), "x") for ago in (5, 4, 2)))
    build(noted(asleep("sda", 1), "x"))
    days = "SELECT ?day { ?o kg:group ?g ; kg:date ?day } ORDER BY ?day"
    assert kgdrive.query(days).rows == [(days_ago(5),)]
    build(noted(disk("A", "sda", 3), "y"), noted(disk("A", "sda", 0), None))
    assert [group_on(ago) for ago in (4, 3, 2, 0)] == ["x", "y", "x", None]
    assert len(kgdrive.query("SELECT ?g { ?g a kg:Group }").rows) == 2


def test_a_machine_without_groups_gets_no_context_and_a_damaged_note_costs_no_reading(caplog):
    build(noted(disk("A", "sda"), None), noted(disk("B", "sdb"), "x", lost=-1))
    assert not kgdrive.info().contexts and kgdrive.info().drives == 2 and "damaged" in caplog.text
