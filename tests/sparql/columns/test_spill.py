from kgdrive.sparql.columns.spill import spill_folder


def test_the_folder_of_a_killed_query_is_deleted_and_one_in_use_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (left := tmp_path / "kgdrive-spill-killed").mkdir()
    (left / "lock").touch()
    with spill_folder() as first, spill_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())
