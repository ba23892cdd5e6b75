"""The one reading of labels and of numbers."""

from decimal import Decimal

import numpy as np
import pytest

from pipeline_viz.sources.array_labels import labels_or_none, merge_labels, read_labels
from pipeline_viz.sources.class_names import BadLabel
from pipeline_viz.support.numbers import plain_number, typed_number


@pytest.mark.parametrize(
    "values",
    [
        [2, 0, 2, 1],
        [[2.0], [0.0], [2.0], [1.0]],
        ["2", "0.0", " 2", "1"],
        np.array([b"2", b"0", b"2", b"1"], object),
        np.array([2, 0, np.int8(2), 1.0], object),
        np.eye(3)[[2, 0, 2, 1]],
        np.eye(3)[[2, 0, 2, 1]] * 0.9 + 0.1 / 3,
    ],
)
def test_however_labels_are_held(values):
    labels = read_labels(values)
    assert (labels.codes.tolist(), labels.names) == ([2, 0, 2, 1], ("0", "1", "2"))


def test_class_names_never_merge_two_classes():
    assert read_labels([1, 0], ["cat", "dog"]).names == ("cat", "dog")
    assert read_labels([1, 2], ["1", "2"]).names == ("1", "2")
    assert read_labels([1, 2], ["cat", "dog"]).names == ("cat", "dog")
    assert read_labels([0, 5], ["5", "dog"]).names == ("0", "5")


@pytest.mark.parametrize(
    "values", [[0.5, 1], [np.nan, 1], np.ones((2, 2)), np.zeros((2, 2, 2)), [[1], [1, 2]], [], 3]
)
def test_what_is_no_label(values):
    assert labels_or_none(values) is None
    with pytest.raises(BadLabel):
        read_labels(values)


def test_parts_share_their_classes_by_name():
    parts = [(np.array([0, 1]), read_labels(["b", "a"])), (np.array([2, 3]), read_labels(["c", "b"]))]
    merged = merge_labels(4, parts)
    assert [merged.names[code] for code in merged.codes] == ["b", "a", "c", "b"]


@pytest.mark.parametrize(
    ("text", "plain", "typed"),
    [
        (" −12 ", "-12", "-12"),
        ("1.5E3", "1500", "1500"),
        ("10_000", "10000", "10000"),
        ("1_2", "12", None),
        ("1.000", "1", "1"),
        ("1,000", None, "1000"),
        ("0,125", None, "0.125"),
        ("1.234,5", None, "1234.5"),
        ("1,234.5", None, "1234.5"),
        ("1\u202f000\u202f000", None, "1000000"),
        ("1,2,3", None, None),
        ("nan", None, None),
        ("١٢", None, None),
    ],
)
def test_numbers(text, plain, typed):
    assert (plain_number(text), typed_number(text)) == (plain and Decimal(plain), typed and Decimal(typed))
