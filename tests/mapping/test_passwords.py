import pytest

from kgdrive import KgdriveError
from kgdrive.mapping.passwords import refuse_passwords


@pytest.mark.parametrize(
    "text",
    [
        "sources: {unused: {credentials: {password: hunter2}}}",
        "  password:\n    hunter2",
        '{"password":"hunter2"}',
        "# postgresql://me:hunter2@db/disks",
        ':db d2rq:password "hunter2" .',
        ":db <http://www.wiwiss.fu-berlin.de/suhl/bizer/D2RQ/0.1#password> 'hunter2' .",
        ':db d2rq:jdbcDSN "jdbc:postgresql://db/disks?user=me&password=hunter2" .',
    ],
)
def test_a_password_is_found_wherever_it_stands(text):
    with pytest.raises(KgdriveError, match=r"m, line 2: .* password") as refusal:
        refuse_passwords(f"\n{text}\n", "m")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "po: [[ex:password, $(password)], [ex:login, 'ftp://$(user):$(password)@host/?password=$(password)']]",
        "password:\n  sources: [a.csv]",
        "credentials: {password: '', username: me}",
        ':db d2rq:password "" ; rml:predicate ex:password ; rml:template "http://host:80/{user}@{site}" .',
    ],
)
def test_a_column_or_a_predicate_of_that_name_is_no_password(text):
    assert refuse_passwords(text, "m") is None
