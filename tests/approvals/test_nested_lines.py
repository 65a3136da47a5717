import pytest

from approvals.kinds.custom import Own

FLIGHT = {"type": "object", "required": ["flight_number", "date"]}
SCHEMA = {"properties": {"booking": {"type": "string"}, "flights": {"type": "array", "items": FLIGHT}}}
FLIGHTS = [{"date": f"2031-05-0{day}", "flight_number": f"HAT04{day}"} for day in range(1, 7)]


@pytest.mark.parametrize(
    ("template", "flights", "sentence", "is_complete"),
    [
        (
            "{flights}",
            FLIGHTS[:2],
            "flight number HAT041, date 2031-05-01; flight number HAT042, date 2031-05-02",
            True,
        ),
        ("{flights.flight_number} on {flights.date}", FLIGHTS[:2], "HAT041, HAT042 on 2031-05-01, 2031-05-02", True),
        ("{flights.flight_number}", FLIGHTS[:2], "HAT041, HAT042", False),
        ("{flights}", [], "(none)", True),
        (
            "{flights}",
            [{"seat": {"row": 3, "side": None}, "bags": [1, 2]}],
            "bags (1, 2), seat (row 3, side (none))",
            True,
        ),
        ("{flights}", [{"date": "2031-05-01", "note": "x" * 200}, {}], "date 2031-05-01, … and 1 more", False),
        ("{flights}", [{"da\u202ete": "1"}], "date 1", False),
    ],
)
def test_lists_and_objects_read_as_words(template, flights, sentence, is_complete):
    line = Own("change", SCHEMA, template, {}).line({"flights": flights})
    assert (line.sentence, line.is_complete) == (sentence, is_complete)


def test_a_long_list_shows_whole_items_and_counts_the_rest():
    line = Own("change", SCHEMA, "Fly {flights}", {}).line({"flights": FLIGHTS})
    assert (line.sentence.endswith("HAT044, date 2031-05-04 and 2 more"), line.is_complete) == (True, False)
