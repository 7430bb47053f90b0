from pathlib import Path

import pytest

from kgdrive import KgdriveError
from kgdrive.workspace.checked_files import Versioned, read_checked, read_versioned, write_checked


class Note(Versioned):
    text: str


def test_a_files_name_holds_the_digest_of_its_content():
    name = write_checked(Path(), "table.bin", b"abc")
    assert name == "table.ba7816bf8f01cfea414140de.bin"
    assert read_checked(Path(name), "") == b"abc"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"abd")])
def test_a_changed_or_missing_file_is_named(damage):
    path = Path(write_checked(Path(), "table.bin", b"abc"))
    damage(path)
    with pytest.raises(KgdriveError, match=f"{path} is damaged or missing. Restore it."):
        read_checked(path, "Restore it.")


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "is damaged. Restore it."), ("{}", "is damaged"), ('{"format_version": 2}', "from a newer kgdrive")],
)
def test_a_damaged_document_is_told_from_a_newer_one(content, message):
    Path("note.json").write_text(content)
    with pytest.raises(KgdriveError, match=message):
        read_versioned(Path("note.json"), Note, "Restore it.")
