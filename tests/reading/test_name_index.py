from hypothesis import given
from hypothesis import strategies as st

from linktopics.reading.assembly import NameIndex


@given(st.lists(st.text(max_size=3), unique=True, max_size=200), st.lists(st.text(max_size=3)))
def test_positions_equal_those_of_a_dictionary(names, others):
    expected = {name: position for position, name in enumerate(names)}
    asked = [*others, *names]
    assert NameIndex(names).positions(asked).tolist() == [expected.get(name, -1) for name in asked]


def test_names_that_share_a_slot_are_all_found():
    names = [str(number) for number in range(5000)]
    assert NameIndex(names).positions(names).tolist() == list(range(5000))
