import pytest

from midas.report import formats


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (formats.signed, 27.44, "+27.4"),
        (formats.signed, -3, "−3.0"),
        (formats.signed, -0.04, "0.0"),
        (formats.percent, 0.999, "99%"),
        (formats.percent, 0.001, "1%"),
        (formats.percent, 1, "100%"),
        (formats.percent, None, "–"),
        (formats.dollars, None, "no price"),
        (formats.dollars, 0, "$0.00"),
        (formats.dollars, 0.0031, "$0.0031"),
        (formats.dollars, 1234.5, "$1,234.50"),
        (formats.duration, 59.7, "1 min 0 s"),
        (formats.duration, 3725, "1 h 2 min"),
        (formats.relative, 4.04, "4.0 times as much"),
        (formats.relative, 1.3, "30% more"),
        (formats.relative, 1.01, "about the same"),
        (formats.relative, 0.25, "75% less"),
        (formats.digits_for, [0.51, 1], 3),
        (formats.digits_for, [0.4, 12], 1),
        (formats.digits_for, [0, 0], 1),
        (formats.short, 1500, "1.5k"),
        (formats.short, 2_000_000, "2M"),
    ],
)
def test_figures_are_written_for_people(write, value, text):
    assert write(value) == text
