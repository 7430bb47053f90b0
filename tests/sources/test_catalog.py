import pytest

from kgdrive.sources.catalog import drive_kind, family, manufacturer


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("ST12000NM0008", ("Seagate", "Seagate Exos", "HardDisk")),
        ("ST500LM012 HN", ("Seagate", "Seagate Mobile", "HardDisk")),
        ("Hitachi HDS5C3030ALA630", ("HGST", "Deskstar", "HardDisk")),
        ("WDC WUH721414ALE6L4", ("Western Digital", "Ultrastar, helium", "HardDisk")),
        ("WDC WD30EFRX", ("Western Digital", "WD Red", "HardDisk")),
        ("TOSHIBA MG07ACA14TA", ("Toshiba", "Toshiba MG07", "HardDisk")),
        ("SAMSUNG HD154UI", ("Samsung", None, "HardDisk")),
        ("Seagate BarraCuda SSD ZA250CM10002", ("Seagate", None, "SSD")),
        ("DELLBOSS VD", ("Dell", None, "SSD")),
        ("MTFDDAV240TCB", ("Micron", None, "SSD")),
        ("WDC WDS250G2B0A", ("Western Digital", None, "SSD")),
        ("WD Blue SA510 2.5 250GB", ("Western Digital", None, "SSD")),
        ("SAMSUNG MZQL21T9HCJR-00A07", ("Samsung", None, "NVMe")),
        ("Something new", (None, None, "HardDisk")),
    ],
)
def test_what_a_models_name_says(model, expected):
    assert (manufacturer(model), family(model), drive_kind(model)) == expected
