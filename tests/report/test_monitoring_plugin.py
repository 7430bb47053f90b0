from kgdrive.report.monitoring_plugin import check_result


def test_the_worst_verdict_is_the_status_and_only_the_first_line_has_a_bar(ranked):
    status, text = check_result(ranked, 0)
    assert status == 2
    assert text.splitlines() == [
        "KGDRIVE CRITICAL - 1 to replace, 1 to watch, 1 ok | replace=1;;;0;3 watch=1;;;0;3 unknown=0;;;0;3 ok=1;;;0;3",
        r"replace B\x7c1: worn out",
        "watch A (M, risk 25.0%): 8 pending sectors",
    ]


def test_no_drives_is_unknown(ranked):
    assert check_result(ranked.head(0), 0) == (3, "KGDRIVE UNKNOWN - No drive is in service.")


def test_all_that_the_check_knows_is_in_its_output(ranked):
    ranked["verdict"] = ["acknowledged", "acknowledged", "ok"]
    ranked.attrs |= {"states": {"silent": 1, "gone": 2}, "notices": ["A|B came back."], "notes": ["The model is old."]}
    status, text = check_result(ranked, 1)
    first, *others = text.splitlines()
    assert (status, first.split(" | ")[0]) == (0, "KGDRIVE OK - 2 acknowledged, 1 ok; 1 silent, 2 gone")
    assert first.endswith("acknowledged=2;;;0;3 ok=1;;;0;3 silent=1;;;0 gone=2;;;0")
    assert others == [
        "acknowledged A (M, risk 25.0%): 8 pending sectors",
        "And 1 more. To see all, add --top 0.",
        r"Note: A\x7cB came back.",
        "Note: The model is old.",
    ]
