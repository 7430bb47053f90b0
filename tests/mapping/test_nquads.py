import pyarrow as pa

from kgdrive.mapping.literals import STRING
from kgdrive.mapping.nquads import quad_lines
from kgdrive.mapping.tables import Property, TripleTable


def test_each_cell_that_is_not_null_is_one_line():
    objects = [
        (Property("e:link"), pa.array(["_:b", None])),
        (Property("e:count", "e:int"), pa.array([None, 7])),
        (Property("e:text", STRING), pa.array(['a "b"\n', None])),
    ]
    table = TripleTable(pa.array(["e:s", "_:b"]), objects, graphs=pa.array(["", "e:g"]))
    assert [line for lines in quad_lines(table) for line in lines.to_pylist()] == [
        "<e:s> <e:link> _:b .\n",
        '<e:s> <e:text> "a \\"b\\"\\n" .\n',
        '_:b <e:count> "7"^^<e:int> <e:g> .\n',
    ]
