from helpers import write_csv

import kgdrive
from kgdrive.workspace.vocabulary import is_input

HEADER = (
    "date,serial_number,model,failure,smart_5_raw,capacity_bytes,datacenter,cluster_id,vault_id,pod_id,pod_slot_num"
)


def test_a_place_holds_on_the_readings_day(tmp_path):
    lines = [
        "2024-01-01,A,ST4000DM000,0,0,4000,phx1,0,1064,8,35",
        "2024-01-02,A,ST4000DM000,1,0,-1,sac0,20,1064,8,",
        "2024-01-01,B,DELLBOSS VD,0,0,480,,,1064,8,",
        "2024-01-01,C,,0,0,,,,,,",
    ]
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", *lines, header=HEADER))
    found = kgdrive.query("""SELECT (CONCAT(?serial, " ", ?pod, " ", ?vault, " ", STR(?bytes), " ",
            STRAFTER(STR(?kind), "#"), " ", COALESCE(?site, "-"), " ", COALESCE(?cluster, "-")) AS ?line) {
        ?r kg:drive [ kg:serialNumber ?serial ; kg:capacity ?bytes ; kg:kind ?kind ] ; kg:pod ?p .
        ?p rdfs:label ?pod ; kg:vault/rdfs:label ?vault .
        OPTIONAL { ?r kg:datacenter/rdfs:label ?site } OPTIONAL { ?p kg:vault/kg:cluster/rdfs:label ?cluster } }""")
    assert sorted(line for (line,) in found.rows) == [
        "A 0-1064-8 0-1064 4000 HardDisk phx1 0",
        "A 20-1064-8 20-1064 4000 HardDisk sac0 20",
        "B 1064-8 1064 480 SSD - -",
    ]
    assert not kgdrive.query('ASK { ?s ?p ?o FILTER(STR(?o) = "35") }')


def test_what_a_table_states_comes_before_the_models_name(tmp_path):
    header = "date,serial_number,model,failure,smart_5_raw,drive_kind,manufacturer"
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", "2024-01-01,A,ST4000NM0043,0,0,sas,Acme", header=header))
    assert kgdrive.query('ASK { ?drive kg:kind kg:SAS ; kg:model/kg:manufacturer "Acme" }')


def test_places_and_makes_are_inputs_and_names_and_verdicts_are_not():
    assert all(map(is_input, ["smart5", "pod/vault", "drive/capacity", "drive/model/family", "datacenter/humidity"]))
    assert not any(map(is_input, ["smart188Packed", "pod/rdfs:label", "drive/wwn", "smartPassed", "devicePath"]))


def test_a_drive_has_a_lot_by_its_serial_and_an_install_week_by_its_hours(tmp_path):
    header = "date,serial_number,model,failure,smart_9_raw,production_lot"
    rows = ["Z305B2QN,ST4000DM000,0,240,", "Z305XXXX,ST4000DM000,0,999999,B7", "123456,ST4000DM000,0,,"]
    kgdrive.build_kg(write_csv(tmp_path / "a.csv", *(f"2021-01-12,{row}" for row in rows), header=header))
    found = kgdrive.query("""SELECT ?serial ?lot ?week {
        ?d kg:serialNumber ?serial OPTIONAL { ?d kg:lot ?lot } OPTIONAL { ?d kg:installWeek ?week }
        } ORDER BY ?serial""")
    assert list(map(tuple, found.rows)) == [
        ("123456", None, None),
        ("Z305B2QN", "ST4000DM000 Z305", "2020-W53"),
        ("Z305XXXX", "B7", None),
    ]
