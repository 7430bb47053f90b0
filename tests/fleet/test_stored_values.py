from helpers import HEADER, write_csv
from smartctl_outputs import DAY, add, attribute, disk, nvme, reasons, sas, self_tests

import kgdrive


def test_a_verdict_does_not_depend_on_the_mapping(tmp_path):
    outputs = [
        disk("log", "/dev/a", ata_smart_error_log={"summary": {"count": 900}}),
        disk("helium", "/dev/b", table=[attribute(22, 70, name="Helium_Level")]),
        disk("hot", "/dev/c", temperature={"current": 57, "op_limit_max": 55}),
        disk("test", "/dev/d", ata_smart_self_test_log={"standard": self_tests((1, 0), (2, 0x79))}),
        nvme("spare", 0, available_spare=12, available_spare_threshold=10),
        sas("defects", 0, defects=300),
    ]
    add(root := tmp_path / "w", *outputs, mapping="full")
    found = reasons(root)
    assert all(reason.startswith("watch") for reason in found.values())
    kgdrive.build_kg(mapping="paper", remap=True, index=False, workspace=root)
    assert reasons(root) == found and kgdrive.predict(workspace=root)["risk"].count() == 4


def test_a_counter_that_turns_out_to_mean_something_else_is_forgotten(tmp_path):
    ssd = {"rotation_rate": 0, "model_name": "OCZ"}
    add(root := tmp_path / "w", disk(table=[attribute(198, 5000)], **ssd))
    add(root, disk(seconds=30 * DAY, table=[attribute(198, 6000, name="Host_Reads_GiB")], **ssd))
    assert reasons(root) == {"Z1": "ok: no errors counted"}


def test_a_tables_end_to_end_errors_and_helium_count_where_they_are_stored(tmp_path):
    rows = "2024-01-01,A,ST1,0,0,3,", "2024-01-01,B,ST1,0,0,0,6553700"
    kgdrive.build_kg(
        write_csv(tmp_path / "a.csv", *rows, header=f"{HEADER},smart_184_raw,smart_22_raw"), mapping="full"
    )
    assert reasons() == {"A": "watch: 3 end-to-end errors", "B": "ok: no errors counted"}
    assert kgdrive.query("ASK { ?reading kg:smart22 100 ; kg:smart22Packed 6553700 }")
    kgdrive.build_kg(mapping="default", remap=True)
    assert reasons()["A"] == "watch: 3 end-to-end errors"
