"""How figures are written, wherever they are shown."""

MISSING = "–"


def score(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1f}"


def signed(value: float) -> str:
    """A change with its sign. One that rounds to zero has none."""
    return f"{value:+.1f}".replace("-", "−") if round(value, 1) else "0.0"


def interval(bounds: tuple[float, float]) -> str:
    return f"{signed(bounds[0])} to {signed(bounds[1])}"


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


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
