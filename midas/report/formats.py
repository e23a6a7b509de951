"""How figures are written, wherever they are shown."""

from collections.abc import Iterable

MISSING = "–"


def digits_for(scores: Iterable[float]) -> int:
    """The decimals that a metric needs: one, or three where it runs from 0 to 1."""
    return 3 if 0 < max(map(abs, scores), default=0) <= 2 else 1


def score(value: float | None, digits: int = 1) -> str:
    return MISSING if value is None else f"{value:.{digits}f}"


def signed(value: float, digits: int = 1) -> str:
    """A change with its sign. One that rounds to zero has none."""
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else score(0, digits)


def interval(bounds: tuple[float, float], digits: int = 1) -> str:
    return f"{signed(bounds[0], digits)} to {signed(bounds[1], digits)}"


def whole(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def short(value: float) -> str:
    """An axis label: 250, 1.5k, 2M."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}".replace("-", "−")


def percent(share: float | None) -> str:
    """A share from 0 to 1. Rounding never turns "nearly all" into all, or "a few" into none."""
    if share is None:
        return MISSING
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def dollars(usd: float | None) -> str:
    if usd is None:
        return "no price"
    return f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}"


def relative(ratio: float) -> str:
    """One amount against another: 4.2 times as much, 30% more, 15% less."""
    if ratio >= 2:
        return f"{ratio:,.1f} times as much"
    if abs(ratio - 1) < 0.02:
        return "about the same"
    return f"{percent(abs(ratio - 1))} {'more' if ratio > 1 else 'less'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
