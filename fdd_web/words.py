"""Counts, times and names, written the same way on every screen and report."""


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def time_span(seconds: float) -> str:
    """In the largest unit of which it is exactly one, or at least two."""
    for size, one, many in ((86_400, "day", "days"), (3600, "h", "h"), (60, "min", "min")):
        if seconds == size or seconds >= 2 * size:
            return f"{round(seconds / size, 1):g} {one if seconds == size else many}"
    return f"{seconds:.3g} s"


def length(rows: float, period: float | None) -> str:
    return time_span(rows * period) if period else counted(round(rows), "row")


def to_the_minute(iso_time: str | None) -> str:
    return (iso_time or "")[:16].replace("T", " ")


def batch_title(name: str) -> str:
    return f"Batch {name}" if name.isdecimal() else name
