import random

import pytest

from lanewise.fixes.candidate import HERE
from lanewise.fixes.patch import Patch
from lanewise.report import Edit, Span
from lanewise.syntax.positions import Positions


def edit(text, start, end, new):
    return Edit(Positions(text).span(start, end), new)


def test_any_series_of_edits_equals_its_edits_of_the_original():
    chance = random.Random(1)
    for _ in range(500):
        patch = Patch("one\ntwo three\n\nfour é five\n")
        expected = patch.original
        for _ in range(4):
            start, end = sorted(chance.randint(0, len(expected)) for _ in range(2))
            new = chance.choice(["", "x", "a\nb", "\n"])
            patch = patch.edited([edit(expected, start, end, new)])
            expected = expected[:start] + new + expected[end:]
        assert patch.text == expected
        assert Patch(patch.original).edited(patch.edits()).text == expected


def test_insertions_at_one_place_keep_their_order():
    assert Patch("c").edited([edit("c", 0, 0, "a"), edit("c", 0, 0, "b")]).text == "abc"


def test_overlapping_edits_are_refused():
    with pytest.raises(ValueError, match="overlap"):
        Patch("abcd").edited([edit("abcd", 0, 3, ""), edit("abcd", 2, 4, "")])


def test_a_mark_moves_past_an_insertion_and_goes_with_its_text():
    patch = Patch("a for b", marks=(2,))
    assert patch.edited([edit(patch.text, 2, 2, "xx ")]).marks == (5,)
    assert patch.edited([edit(patch.text, 2, 5, "do")]).marks == ()


def test_an_edit_may_place_marks_of_its_own():
    patch = Patch("a for b", marks=(2,))
    split = patch.edited([edit(patch.text, 2, 5, f"{HERE}do {HERE}do")])
    assert (split.text, split.marks) == ("a do do b", (2, 5))


def test_edits_take_the_line_ends_of_the_file():
    patch = Patch("a\nb").edited([edit("a\nb", 2, 2, "x\n")])
    assert patch.edits("\r\n") == (Edit(Span(2, 1, 2, 1), "x\r\n"),)


def test_edits_that_move_a_loop_up_become_one_that_reaches_its_old_place():
    text = "for i\nif x\nfor j\nbody"
    swapped = Patch(text).edited([edit(text, 0, 5, f"{HERE}for k"), edit(text, 11, 16, "if y")])
    joined = swapped.reaching(Span(3, 1, 3, 6))
    assert joined.text == swapped.text
    assert [each.span for each in joined.edits()] == [Span(1, 1, 3, 6)]
