"""Each ordinary typing mistake gets the right line, and a hint that is true or none."""

import random

import pytest

from kgdrive import KgdriveError
from kgdrive.sparql.mistakes import BEFORE_QUOTE, QuerySyntaxError
from kgdrive.sparql.prepare import prepare_text

VALID = """\
SELECT ?serial ?n
WHERE {
  ?r kg:smart5 ?n ;
     kg:drive ?drive .
  ?drive kg:serialNumber ?serial .  # the drive's "name
  FILTER (?n > 0 && ?n < 9)
}
ORDER BY DESC(?n)
LIMIT 5"""


@pytest.mark.parametrize(
    ("right", "wrong", "line", "hint"),
    [
        ("SELECT", "SELEC", 1, "Write `SELECT` in place of `SELEC`."),
        ("FILTER", "FILTR", 6, "Write `FILTER` in place of `FILTR`."),
        ("?n < 9", 'CONTAIN(?serial, "x")', 6, "Write `CONTAINS` in place of `CONTAIN`."),
        ("?drive .", "?drive", 4, "Put `.` after `?drive`."),
        ("?n ;", "?n", 3, "Put `;` after `?n`."),
        ("?n ;", "?n .", 3, "Write `;` in place of `.` after `?n`."),
        ("?drive .", "?drive ;", 4, "Write `.` in place of `;` after `?drive`."),
        ("?serial ?n", "?serial, ?n, ?r", 1, "Remove the `,` after `?serial`."),
        ("LIMIT 5", "LIMIT 5;", 9, "Remove the `;` after `5`."),
        ("}\n", "", 7, "It has 1 `{` and 0 `}`."),
        ("> 0", "== 0", 6, "Write `=` in place of `==`."),
        ("&&", "and", 6, "Write `&&` in place of `and`."),
        ("kg:smart5", "smart5", 3, "Write `kg:smart5` in place of `smart5`."),
        ("kg:smart5", "kgg:smart5", 3, "'kgg', which is unknown. Add `PREFIX kgg: <IRI>`, or write `kg:`."),
        ("kg:smart5 ?n", "kg:date 2018-01-01", 3, 'Write `"2018-01-01"^^xsd:date` in place of `2018-01-01`.'),
        ("?serial .", "serial .", 5, "Write `?serial` in place of `serial`."),
        ("?serial .", "Z305 .", 5, "`Z305` is not a keyword."),
        ("> 0", '> "0', 6, 'The text that starts with " does not end on its line.'),
        ("?serial .", "“Z305” .", 5, "Write straight quotes"),
        ("DESC(?n)", "?n DESC", 8, "as in `ORDER BY DESC(?x)`."),
        ("ORDER BY", "ORDER", 8, "Put `BY` after `ORDER`."),
        ("ORDER BY", "LIMIT 1\nORDER BY", 9, "ORDER BY and LIMIT, in that order"),
        ("?serial ?n", "COUNT(*)", 1, "An aggregate needs brackets and a name"),
        ("?serial ?n", "(COUNT(*))", 1, "Put `AS ?name` after `)`."),
        ("?serial ?n", "?serial (COUNT(*) AS ?c)", 1, "`?serial`, which is neither grouped nor aggregated."),
        ("?serial ?n", "(MEDIAN(?n) AS ?m)", 1, "SPARQL has no MEDIAN."),
        ("?n < 9", r'REGEX(?serial, "^Z\d")', 6, r"Write `\\d`."),
        ("?n > 0", "COUNT(?r) > 1", 6, "FILTER cannot use an aggregate."),
        ("(?n > 0 && ?n < 9)", "?n > 0", 6, "FILTER needs round brackets"),
        # A `;` would make these two parse, with another meaning than the one intended.
        ("?serial .", ".", 5, "Parsing stops at `.`."),
        ("kg:drive ?drive .", "kg:drive", 5, "Parsing stops at `kg:serialNumber`."),
    ],
)
def test_a_mistake_gets_its_line_and_a_true_hint(right, wrong, line, hint):
    text = VALID.replace(right, wrong, 1)
    with pytest.raises(QuerySyntaxError) as caught:
        prepare_text(text, {})
    message, quote = str(caught.value).split(BEFORE_QUOTE)
    assert hint in message and f"line {line}." in message
    assert (caught.value.line, quote) == (line, text.splitlines()[line - 1].strip())


def test_any_slip_of_the_finger_gets_one_printable_line_and_no_traceback():
    generator, refused = random.Random(0), 0
    for _ in range(300):
        start = generator.randrange(len(VALID))
        slip = generator.choice(["", *"{}().;,\"'<>?:#\\\n\x1bé", '"""'])
        try:
            prepare_text(VALID[:start] + slip + VALID[start + generator.randrange(3) :], {}, with_base=True)
        except KgdriveError as error:
            assert str(error).isprintable()
            refused += 1
    assert refused > 150
