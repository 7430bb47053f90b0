from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from helpers import HEADER, snapshot, stored_quads, write_csv
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kgdrive import KgdriveError, build_kg, info, query, remove
from kgdrive._common.days import day_date
from kgdrive.forecast.history import FleetHistory
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")
# A moves from one room to the other on the 4th.
ROWS = [f"2018-01-0{d},{s},M,0,{d},{'east' if s == 'A' and d < 4 else 'west'}" for s in "AB" for d in range(1, 6)]
EAST = ["2018-01-02,east,40,20", "2018-01-03,east,45,20", "2018-01-04,east,99,20"]
WEST = ["2018-01-01,west,30,21", "2018-01-02,west,35,21", "2018-01-04,west,30,21"]
CELLS = st.tuples(st.integers(1, 3), st.sampled_from(["east", "west"]), st.integers(0, 1))  # day, room and column
NAN = pytest.approx(np.nan, nan_ok=True)


@pytest.fixture(autouse=True)
def _readings(_own_folder):
    build_kg(write_csv(Path("drives.csv"), *ROWS, header=HEADER + ",datacenter"), index=False)


def add_climate(*rows, **options):
    write_csv(Path("climate.csv"), *rows, header="date,room,humidity,temperature")
    return build_kg(context="climate", **options).contexts[0]


def add_own(subject, line, header, *rows, name="own.yml"):
    write_csv(Path("own.csv"), *rows, header=header)
    Path(name).write_text(
        "prefixes: {kg: 'https://w3id.org/kgdrive#', id: 'https://w3id.org/kgdrive/'}\n"
        f"mappings:\n  own:\n    sources: [[own.csv~csv]]\n    s: {subject}\n    po:\n      - {line}\n"
    )
    return build_kg(context=name, index=False)


def timeline(root=ROOT, **days):
    workspace = Workspace(root)
    return FleetHistory.load(workspace, workspace.manifest(), **days).timeline


def linked(name):
    """Each reading's linked term, A's five days and then B's."""
    link, found = timeline().links[name], [None] * len(ROWS)
    for row, code in zip(link.rows, link.codes, strict=True):
        assert found[row] is None
        found[row] = link.names[code].strip('"')
    return found


def test_a_reading_has_its_rooms_newest_value_and_never_a_later_one():
    add_climate(*EAST, *WEST)
    assert timeline().values["datacenter/humidity"].tolist() == [NAN, 40, 45, 30, 30, 30, 35, 35, 30, 30]
    assert not [name for name in timeline().links if "date" in name or "sosa" in name]
    found = query("""SELECT ?h { ?r kg:drive/kg:serialNumber "A" ; kg:date ?d ; kg:datacenter ?room .
        ?o sosa:hasFeatureOfInterest ?room ; kg:date ?d ; kg:humidity ?h } ORDER BY ?d""")
    assert found.rows == [(40,), (45,), (30,)]


def test_until_gives_the_same_inputs_with_or_without_later_context_and_days():
    add_climate(*EAST, *WEST, "2018-01-05,attic,1,1")
    last = day_date(timeline().day[1])
    early = [row for row in ROWS if row < "2018-01-03"]
    build_kg(write_csv(Path("early.csv"), *early, header=HEADER + ",datacenter"), workspace="early", index=False)
    add_climate(*(row for row in EAST + WEST if row < "2018-01-03"), workspace="early", index=False)
    whole, short = timeline(last=last), timeline("early")
    assert "datacenter/humidity" in short.values
    np.testing.assert_equal(whole.values, short.values)
    np.testing.assert_equal(*({name: vars(link) for name, link in one.links.items()} for one in (whole, short)))


def test_context_is_corrected_grows_survives_new_days_and_is_removed():
    plain = stored_quads(ROOT)
    add_climate("2018-01-02,east,4,20", "2018-01-03,east,45,2")
    assert add_climate(*EAST, *WEST).changed
    assert not add_climate(*WEST, *EAST).changed
    assert info().contexts == ["climate"]
    build_kg(write_csv(Path("more.csv"), "2018-01-06,C,M,0,1,east", header=HEADER + ",datacenter"))
    build_kg("drives.csv", "more.csv", context="climate", workspace="at-once")
    assert stored_quads(ROOT) == stored_quads("at-once")
    remove(context="climate")
    remove(drive="C")
    assert stored_quads(ROOT) == plain


def graph_files(workspace):
    """Leaves out the notes on which rows were repeated, which are no part of the graph."""
    return {name for name in workspace.manifest().files() if not name.startswith("known-")}


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(ROWS + ROWS[:3]), st.permutations(EAST + WEST + WEST[:1]), st.integers(1, len(ROWS)))
def test_any_split_order_or_repetition_of_readings_and_context_gives_one_graph(rows, climate, cut):
    add_climate(*EAST, *WEST, index=False)
    with TemporaryDirectory() as folder:
        options, header = {"workspace": folder, "index": False}, HEADER + ",datacenter"
        build_kg(write_csv(Path("piece.csv"), *rows[:cut], header=header), **options)
        add_climate(*climate, **options)
        build_kg(write_csv(Path("piece.csv"), *rows[cut:], header=header), **options)
        assert graph_files(Workspace(folder)) == graph_files(Workspace())  # named by their content


def test_a_table_of_recent_days_keeps_the_earlier_ones():
    add_climate(*WEST, index=False)
    report = add_climate("2018-01-04,west,31,21", "2018-01-05,west,32,21", index=False)
    assert str(report.first_day) == "2018-01-01"
    assert timeline().values["datacenter/humidity"][5:].tolist() == [30, 35, 35, 31, 32]


def test_an_update_changes_only_the_cells_that_it_gives(caplog):
    add_climate(*EAST, *WEST, index=False)
    add_climate("2018-01-02,west,36,", index=False)
    write_csv(Path("climate.csv"), "2018-01-01,west,25", header="date,room,temperature")
    build_kg(context="climate", index=False)
    assert "no column 'humidity'" in caplog.text
    values = timeline().values
    assert values["datacenter/humidity"].tolist() == [NAN, 40, 45, 30, 30, 30, 36, 36, 30, 30]
    assert values["datacenter/roomTemperature"][5:].tolist() == [25, 21, 21, 21, 21]


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(CELLS, st.integers(0, 3), min_size=1, max_size=5), min_size=2, max_size=3))
def test_updates_give_what_one_table_of_the_last_values_gives(updates):
    def rows(cells):
        places = sorted({(day, room) for day, room, _ in cells})
        return [f"2018-01-0{d},{r},{cells.get((d, r, 0), '')},{cells.get((d, r, 1), '')}" for d, r in places]

    stored = []
    for tables in (updates, [{cell: value for update in updates for cell, value in update.items()}]):
        for cells in tables:
            add_climate(*rows(cells), index=False)
        stored.append(Workspace().manifest().files())
        remove(context="climate")
    assert stored[0] == stored[1]


def add_firmware(*rows, header="serial_number,firmware"):
    write_csv(Path("firmware.csv"), *rows, header=header)
    return build_kg(context="firmware", index=False).contexts[0]


def test_an_undated_update_keeps_the_other_things_and_removing_first_drops_them():
    add_firmware("A,old", "B,old")
    add_firmware("B,new")
    assert linked("drive/firmware") == ["old"] * 5 + ["new"] * 5
    remove(context="firmware")
    add_firmware("B,new")
    assert linked("drive/firmware") == [None] * 5 + ["new"] * 5


def test_correcting_a_values_first_day_keeps_its_later_days():
    header = "date,serial_number,firmware"
    add_firmware("2018-01-01,A,two", "2018-01-03,A,two", "2018-01-05,A,three", header=header)
    add_firmware("2018-01-01,A,one", header=header)
    assert linked("drive/firmware")[:5] == ["one", "one", "two", "two", "three"]
    with pytest.raises(KgdriveError, match=r"have dates, and those that .* reads now have none"):
        add_firmware("A,four")


def test_a_changed_mapping_keeps_the_rows_that_it_could_have_made():
    lines = "[kg:note, $(n)]\n      - [kg:tag, $(n)]"
    add_own("id:drive/$(serial)", lines, "serial,n", "A,x", "B,y")
    add_own("id:drive/$(sn)", "[kg:note, $(n)]", "sn,n", "B,z")
    assert linked("drive/note") == ["x"] * 5 + ["z"] * 5
    assert "drive/tag" not in timeline().links
    with pytest.raises(KgdriveError, match="other IRIs, and its tables lack rows that are stored"):
        add_own("id:disk/$(sn)", "[kg:note, $(n)]", "sn,n", "B,z")
    add_own("id:disk/$(sn)", "[kg:note, $(n)]", "sn,n", "A,x", "B,z")
    assert "drive/note" not in timeline().links


def test_an_inverse_statement_is_updated_by_the_rows_subject():
    line = "{p: kg:rack, inversepredicate: kg:holds, o: id:rack/$(rack)~iri}"
    add_own("id:drive/$(serial)", line, "serial,rack", "A,one", "B,one")
    add_own("id:drive/$(serial)", line, "serial,rack", "B,two")
    held = query("SELECT ?rack ?serial { ?rack kg:holds/kg:serialNumber ?serial } ORDER BY ?serial").rows
    assert [(rack[-3:], serial) for rack, serial in held] == [("one", "A"), ("two", "B")]


@pytest.mark.parametrize(
    ("column", "year"), [("warranty_end", 2019), ("Warranty Ends On", 2081), ("purchaseDate", 2018), ("garantie", 2081)]
)
def test_a_date_such_as_a_warrantys_end_is_a_value(column, year):
    rows = f"A,old,{year}-01-04", "B,new,"
    assert add_firmware(*rows, header=f"serial_number,firmware,{column}").first_day is None
    assert linked("drive/firmware") == ["old"] * 5 + ["new"] * 5
    add_own("id:drive/$(serial)", f"[kg:cover, '$({column})', xsd:date]", f"serial,n,{column}", *rows)
    assert linked("drive/cover") == [f"{year}-01-04"] * 5 + [None] * 5


@pytest.mark.parametrize("column", ["measured", "as_of", "warranty_claim_date", "Datum", "period_end"])
def test_a_rows_date_under_any_name_never_reaches_earlier_days(column):
    def add(*rows):
        lines = f"[kg:note, $(n)]\n      - [kg:known, $({column}), xsd:date]"
        add_own("id:drive/$(serial)", lines, f"serial,n,{column},warranty_end", *(f"{row},2019-01-01" for row in rows))

    if column in ("Datum", "period_end"):
        with pytest.raises(KgdriveError, match=f"unclear whether '{column}' is the day on which a row became known"):
            add("A,x,2018-01-02")
        add("A,x,2018-01-02", "A,y,2018-01-03")  # Several dates for one drive settle it, also for later updates.
    else:
        add("A,x,2018-01-02")
    add("A,y,2018-01-03")
    assert linked("drive/note")[:5] == [None, "x", "y", "y", "y"]


@pytest.mark.parametrize("day", ["2081-01-01", "1970-01-01"])
def test_a_date_that_cannot_be_true_is_refused(day):
    with pytest.raises(KgdriveError, match=f"climate.csv, line 3, column 'date': {day} is after tomorrow or before"):
        add_climate(EAST[0], f"{day},east,40,20")


def test_a_triple_that_the_readings_state_too_is_there_once_and_stays():
    plain = stored_quads(ROOT)
    add_own("id:drive/$(serial)", "[a, kg:Drive]", "serial", "A")
    assert stored_quads(ROOT) == plain
    remove(context="own")
    assert stored_quads(ROOT) == plain


@pytest.mark.parametrize("column", ["date", "Day", "flashed on"])
def test_a_column_of_dates_dates_the_rows_even_if_it_is_not_mapped(column):
    write_csv(
        Path("firmware.csv"), "A,1.2.10,2018-01-02", "A,1.3.10,2018-01-04", header=f"serial_number,firmware,{column}"
    )
    build_kg(context="firmware", index=False)
    assert linked("drive/firmware") == [None, "1.2.10", "1.2.10", "1.3.10", "1.3.10", *[None] * 5]


def test_an_undated_table_holds_on_every_day():
    write_csv(Path("firmware.csv"), "A,1.2.10", "B,1.3.10", header="serial_number,firmware")
    assert build_kg(context="firmware", index=False).contexts[0].first_day is None
    assert linked("drive/firmware") == ["1.2.10"] * 5 + ["1.3.10"] * 5


def test_a_value_can_return_only_as_an_observation():
    rows, header = ["2018-01-01,A,old", "2018-01-02,A,new", "2018-01-04,A,old"], "date,serial_number,firmware"
    for name in ("firmware", "firmware-history"):
        write_csv(Path(f"{name}.csv"), *rows, header=header)
    with pytest.raises(KgdriveError, match=r"on 2018-01-04 the kg:firmware of .*/A> is back at its value"):
        build_kg(context="firmware")
    build_kg(context="firmware-history", index=False)
    assert linked("drive/firmware")[:5] == ["old", "new", "new", "old", "old"]


def test_one_side_table_can_place_a_drive_in_the_room_of_another(caplog):
    write_csv(Path("rooms.csv"), "2018-01-02,B,attic", header="date,serial_number,room")
    write_csv(Path("climate.csv"), "2018-01-01,attic,50,9", header="date,room,humidity,temperature")
    build_kg(context=["climate", "rooms"], index=False)
    assert timeline().values["drive/datacenter/humidity"][5:].tolist() == [NAN, 50, 50, 50, 50]
    assert not caplog.text


def test_a_room_that_no_reading_is_in_is_named(caplog):
    add_climate(*EAST, "2018-01-01,West,30,21", index=False)
    assert (
        "1 of the 2 things that 'climate' describes, such as <https://w3id.org/kgdrive/datacenter/West>" in caplog.text
    )


def test_a_value_can_go_on_the_reading_itself(caplog):
    add_own("id:reading/$(serial)/$(date)", "[kg:load, $(n), xsd:integer]", "date,serial,n", "02 Jan 2018,B,7")
    assert timeline().values["load"][5:8].tolist() == [NAN, 7, NAN]
    assert not caplog.text


@pytest.mark.parametrize(
    ("subject", "line", "message"),
    [
        ("id:reading/$(serial)/$(date)", "[kg:status, kg:Failed~iri]", "uses kg:status"),
        ("id:drive/$(serial)", "[kg:fate, kg:Failed~iri]", "uses kg:Failed"),
        ("kg:fate", "[rdfs:subPropertyOf, kg:status~iri]", "uses kg:status"),
        ("id:x/$(serial)", "[a, kg:Reading]", "uses kg:Reading"),
        ("id:drive/$(serial)", "[kg:serialNumber, $(n)]", "uses kg:serialNumber"),
        ("id:reading/$(serial)/$(date)", "[kg:smart5, $(n), xsd:integer]", "gives readings kg:smart5"),
        ("id:reading/$(serial)/$(seen)", "[kg:load, $(n)]", "a row dated 2018-01-03 describes .*2018-01-01>"),
        ("id:drive/$(serial)", "[kg:load, $(n), xsd:boolean]", r"own.csv, line 2, column 'n'"),
    ],
)
def test_what_context_may_not_say_changes_nothing(subject, line, message):
    before = snapshot(ROOT)
    with pytest.raises(KgdriveError, match=message):
        add_own(subject, line, "date,serial,n,seen", "2018-01-03,A,7,2018-01-01")
    assert snapshot(ROOT) == before


def test_doubtful_dates_are_refused():
    line = "[kg:note, x]"
    with pytest.raises(KgdriveError, match="has dates in the columns 'bought' and 'sold'"):
        add_own("id:drive/$(serial)", line, "serial,bought,sold", "A,2017-01-01,2018-01-03")
    with pytest.raises(KgdriveError, match=r"own.csv, line 3, column 'date': the date is empty"):
        add_own("id:drive/$(serial)", line, "serial,date", "A,2017-01-01", "B,")
    with pytest.raises(KgdriveError, match="--date-order"):
        add_own("id:drive/$(serial)", line, "serial,date", "A,01/02/2018")
    with pytest.raises(KgdriveError, match="'2018-01' is not a date"):
        add_own("id:drive/$(serial)", line, "serial,month", "A,2018-01", "A,2018-02")
    number = "[kg:load, $(n), xsd:integer]"
    observed = f"{number}\n      - [sosa:hasFeatureOfInterest, id:drive/$(serial)~iri]"
    for subject, lines in (("id:drive/$(serial)", number), ("id:load/$(week)", observed)):
        with pytest.raises(KgdriveError, match="drive/A> several values of kg:load, and no dates"):
            add_own(subject, lines, "serial,week,n", "A,1,5", "A,2,6")


def test_an_undated_table_that_tells_which_drives_failed_is_refused():
    fails = {f"D{number}": number % 5 == 0 for number in range(100)}
    build_kg(write_csv(Path("more.csv"), *(f"2018-01-06,{s},M,{int(f)},0" for s, f in fails.items())), index=False)

    def add(rows):
        add_own("id:drive/$(serial)", "[kg:note, $(note)]", "serial,note", *rows)

    with pytest.raises(KgdriveError, match="gives away which drives survived"):
        add(f"{serial},in stock" for serial, failed in fails.items() if not failed)
    with pytest.raises(KgdriveError, match="gives away which drives failed"):
        add(f"{serial},{'sent back' if failed else 'fine'}" for serial, failed in fails.items())
    with pytest.raises(KgdriveError, match="gives away which drives failed"):
        add(f"{serial},ticket {serial}" for serial, failed in fails.items() if failed)
    add(f"{serial},batch {len(serial)}" for serial in fails)


def test_another_mapping_of_the_same_name_replaces_nothing():
    add_climate(*EAST, index=False)
    with pytest.raises(KgdriveError, match="another context named 'climate'"):
        add_own("id:drive/$(serial)", "[kg:note, x]", "serial", "A", name="climate.yml")
