import pytest

from kgdrive.forecast.words import neighbour_news


@pytest.mark.parametrize(
    ("partners", "failures", "words"),
    [("A", 1, "its mirror A"), ("AB", 1, "its mirror A or B"), ("ABC", 2, "2 of its mirror drives (A, B, C)")],
)
def test_news_of_linked_drives_says_how_many_failed(partners, failures, words):
    assert neighbour_news("drive/mirror", list(partners), True, failures, 0, 0) == f"{words} failed in the last month"
