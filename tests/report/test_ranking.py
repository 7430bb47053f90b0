import pytest

from kgdrive.report.ranking import describe_ranking, expected_failures, format_risk


def test_the_worst_verdict_comes_first_and_the_title_counts_all_drives(ranked):
    assert describe_ranking(ranked, 2, by_reading=False).splitlines()[:6] == [
        "3 drives at work on 2018-01-02: 1 to replace, 1 to watch, 1 ok. Expected to fail within 30 days: 0.3.",
        "",
        "serial  model   risk  verdict  reason",
        "B|1     -          -  replace  worn out",
        "A       M      25.0%  watch    8 pending sectors",
        "",
    ]


def test_scores_that_are_not_probabilities_are_not_added_up(ranked):
    assert expected_failures(ranked) == pytest.approx(0.2501)
    ranked.attrs["is_probability"] = False
    assert expected_failures(ranked) is None


def test_a_risk_is_never_shown_as_certain():
    assert [format_risk(risk, True) for risk in (0, 0.5, 1, None)] == ["<0.1%", "50.0%", ">99.9%", "-"]
    assert format_risk(1, False) == "1.00"
