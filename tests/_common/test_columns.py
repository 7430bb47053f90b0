import pytest

from kgdrive._common.columns import arrow_reader


@pytest.mark.parametrize("content", [b"", b"PAR1\0\xff"])
def test_a_reader_gives_the_content_from_memory_of_its_own(content):
    source = bytearray(content)
    reader = arrow_reader(source)
    source[:] = b"x" * len(source)
    assert reader.read() == content
