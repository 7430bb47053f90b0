from kgdrive.report.text import TextTable, count, number_cell


def test_counts_are_plural_and_say_when_they_are_simulated():
    assert (count(1, "drive"), count(2000, "drive", simulated=True)) == ("1 drive", "2,000 simulated drives")


def test_a_missing_number_is_a_dash_but_zero_is_not():
    assert (number_cell(None, ".0%"), number_cell(0, ".0%")) == ("-", "0%")


def test_numbers_go_to_the_right_and_wide_characters_take_two_columns():
    table = TextTable(["serial", "risk"], [["磁盘", "<0.1%"], ["A\n", "-"]])
    assert table.numeric == [False, True]
    assert str(table).splitlines() == ["serial   risk", "磁盘    <0.1%", r"A\n         -"]
