"""A seeded story of a fleet, in which the check must never be OK over an alarm that no person has ended.

`Story` keeps its own record of what was sent and what people did. It shares no code with kgdrive, and knows only the
documented rule that a pending sector or a failed SMART status is an alarm.
"""

import random
import re
from collections import Counter
from datetime import date, timedelta

from fleet_helpers import add_table, asleep, build, check, days_ago, disk, run

from kgdrive.fleet import clock

STALE_DAYS, DAYS = 2, 22
# The days between a site's tables. The sites "pod" and "cold" share the data centre of "daily".
SITES = {"daily": 1, "late": 1, "weekly": 7, "pod": 1, "cold": 7}
POD_STOPS = 8  # the day on which the tables of "pod" stop


def place(site):
    return "daily" if site in ("pod", "cold") else site, 1, 2 if site == "pod" else 1


class Story:
    """Days are counted from the story's start, which is long enough ago that none of them is in the real future."""

    def __init__(self, seed):
        self.random, self.day, self.seen = random.Random(seed), 0, Counter()
        self.site = {f"{site}{n}": site for site in SITES for n in range(4 if site not in ("pod", "cold") else 1)}
        self.path = {f"own{n}": f"sd{n}" for n in range(3)}
        self.pending = dict.fromkeys([*self.site, *self.path], 0)
        self.pending |= {"pod0": 8, "cold0": 8}
        self.absent, self.held_back = set(), []
        self.readings = {}  # by drive and day: the pending sectors
        self.read_last_at = {}  # by drive: the path at which smartctl last read it
        self.tables = {}  # by site and day: the drives in its table
        self.ended = {}  # by drive and command: the day of the last reading, and its pending sectors

    def ago(self, day):
        return 100 - day

    def last(self, serial):
        """Returns the day and value of a drive's last reading. A date after tomorrow cannot be true."""
        return max(((day, value) for day, value in self.readings[serial].items() if day <= self.day + 1), default=None)

    def change_the_fleet(self):
        serial = self.random.choice(sorted(self.pending))
        self.pending[serial] = self.random.choice([0, self.pending[serial] + 8, self.pending[serial] + 400])
        if self.random.random() < 0.3:
            sick = [serial for serial, pending in sorted(self.pending.items()) if pending]
            self.absent ^= {self.random.choice(sick or [serial])}
        if self.random.random() < 0.15:  # a move to another site
            self.site[self.random.choice(sorted(self.site))] = self.random.choice(list(SITES))
        if self.random.random() < 0.15:  # a swap for a new drive
            new, old = f"own{len(self.pending)}", self.random.choice(sorted(self.path))
            self.path[new], self.pending[new] = self.path.pop(old), 0
        if self.random.random() < 0.15:  # a boot that renames the devices
            self.path = dict(zip(self.path, self.random.sample(list(self.path.values()), 3), strict=True))

    def send_tables(self):
        present = [(serial, site) for serial, site in self.site.items() if serial not in self.absent]
        rows = [
            (self.day, serial, self.pending[serial], site) for serial, site in present if self.day % SITES[site] == 0
        ]
        rows = [row for row in rows if row[3] != "pod" or self.day < POD_STOPS]
        # At one more site nothing changes, except that a sick drive is pulled and nobody says so.
        rows += [(self.day, f"calm{n}", 8 * (n == 0), "calm") for n in range(0 if self.day < 3 else 1, 3)]
        self.held_back += [row for row in rows if row[3] == "late"]
        rows = [row for row in rows if row[3] != "late"]
        if self.random.random() < 0.4:
            rows, self.held_back = rows + self.held_back, []
        if self.random.random() < 0.2:  # a misdated row with no errors
            serial, site = self.random.choice(present)
            rows.append((self.day + self.random.choice([30, -30]), serial, 0, site))
        for day, serial, pending, site in rows:
            self.readings.setdefault(serial, {})[day] = pending
            self.tables.setdefault((site, day), set()).add(serial)
        cells = [(self.ago(day), serial, pending, *place(site), "") for day, serial, pending, site in rows]
        if self.random.random() < 0.3:
            cells += [
                (self.ago(self.day), serial, "", "", "", "", 30) for serial in self.site if serial in self.readings
            ]
        if cells:
            add_table(*cells, columns="smart_197_raw,datacenter,vault_id,pod_id,smart_194_raw")

    def collect(self):
        outputs, self.unanswered = [], set()
        for serial, path in self.path.items():
            if self.day and self.random.random() < 0.2:
                outputs.append(asleep(path, self.ago(self.day)))
                self.unanswered.add(path)
            elif serial not in self.absent:
                outputs.append(disk(serial, path, self.ago(self.day), self.pending[serial]))
                self.readings.setdefault(serial, {})[self.day] = self.pending[serial]
                self.read_last_at[serial] = path
        if outputs:
            build(*outputs)

    def act(self):
        alarms = [serial for serial in sorted(self.readings) if serial != "calm0" and self.is_unended_alarm(serial)]
        if self.ended and self.random.random() < 0.15:
            serial, command = self.random.choice(sorted(self.ended))
            assert run(command, serial, "--undo")[0] == 0
            del self.ended[serial, command]
        elif alarms and self.random.random() < 0.5:
            serial, command = (
                self.random.choice(alarms),
                self.random.choice(["acknowledge", "retire", "record-failure"]),
            )
            day = [] if command == "acknowledge" else ["--date", str(days_ago(self.ago(self.day)))]
            assert run(command, serial, *day)[0] == 0
            self.ended[serial, command] = self.day, self.last(serial)[1]

    def is_unended_alarm(self, serial):
        day, pending = self.last(serial) or (0, 0)
        is_out = any(self.ended.get((serial, end), [-99])[0] >= day for end in ("retire", "record-failure"))
        return pending > self.ended.get((serial, "acknowledge"), (0, 0))[1] and not is_out

    def may_be_gone(self, serial):
        """Tells whether its place's table has come with all of its other drives, at least two, when it was due."""
        day = self.last(serial)[0]
        for site in (site for site in [*SITES, "calm"] if serial in self.tables.get((site, day), ())):
            others = self.read_at(site, day) - {serial}
            missed = [later for later in range(day + 1, self.day + 2) if others <= self.read_at(site, later)]
            if len(others) > 1 and missed and max(missed) - min(missed) >= STALE_DAYS:
                return site != "cold" or max(missed) - day > SITES[site]
        return False

    def read_at(self, site, day):
        sites = [other for other in [*SITES, "calm"] if place(other) == place(site)]
        return {serial for other in sites for serial in self.tables.get((other, day), ())}

    def verify(self):
        status, lines = check("--top", "0")
        assert " | " in lines[0], lines
        named = {line.split()[1] for line in lines if line.startswith(("replace ", "watch "))}
        alarms = {serial for serial in self.readings if self.is_unended_alarm(serial)}
        counted = re.search(r"(\d+) gone", lines[0])
        assert all(map(self.may_be_gone, alarms - named)), (self.day, alarms - named, lines)
        assert len(alarms - named) <= (int(counted[1]) if counted else 0)
        assert status in (1, 2) or not named
        for (serial, command), (day, _) in self.ended.items():  # A silent device in an ended drive's slot is shown.
            if command != "acknowledge" and self.last(serial)[0] <= day < self.day:
                path = self.read_last_at.get(serial)
                if path in self.unanswered and list(self.read_last_at.values()).count(path) == 1:
                    assert any(f"/dev/{path}" in line for line in lines), (self.day, serial, lines)
        self.seen.update(alarms=len(alarms & named), gone=len(alarms - named), ended=len(self.ended))


def test_an_alarm_is_named_by_the_check_until_a_person_ends_it_or_it_is_counted_as_gone(monkeypatch):
    story = Story(seed=3)

    class StoryDate(date):
        @classmethod
        def today(cls):
            return date.today() - timedelta(story.ago(story.day))

    monkeypatch.setattr(clock, "date", StoryDate)
    for story.day in range(DAYS):
        story.change_the_fleet()
        story.send_tables()
        story.collect()
        story.act()
        story.verify()
    assert story.seen["alarms"] and story.seen["ended"] and story.seen["gone"]
