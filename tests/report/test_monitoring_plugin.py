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
    assert check_result(ranked.head(0), 0) == (3, "KGDRIVE UNKNOWN - No working drive reported on the newest day.")
