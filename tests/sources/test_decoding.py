import pyarrow as pa
import pytest

from kgdrive.sources.decoding import model_name, unpack


@pytest.mark.parametrize(
    ("attribute", "raw", "rounded", "model", "expected"),
    [
        (188, 0x1_0002_0007, False, "M", (7, 0x1_0002_0007)),
        (188, 124_556_000_000, True, "M", (124_556_000_000, None)),
        (5, 70_000, False, "M", (70_000, None)),
        (1, (3 << 32) + 99, False, "ST4000DM000", (3, (3 << 32) + 99)),
        (1, 99, False, "WDC WD30EFRX", (99, None)),
    ],
)
def test_only_packed_values_are_decoded(attribute, raw, rounded, model, expected):
    decoded, packed = unpack(attribute, pa.array([raw]), pa.array([rounded]), pa.array([model]))
    assert (decoded[0].as_py(), packed[0].as_py()) == expected


def test_a_model_has_one_spelling_with_or_without_its_manufacturer():
    assert model_name("Seagate  ST4000DM000") == model_name("ST4000DM000") == "ST4000DM000"
    assert model_name("WD30EFRX") == model_name("WDC WD30EFRX") == "WDC WD30EFRX"
