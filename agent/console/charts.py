"""The geometry of the console's small line charts. A template draws them as SVG."""

from dataclasses import dataclass

WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 480, 190, 44, 26, 12


@dataclass
class Chart:
    """Lines and labels, placed on the canvas."""

    title: str
    # For each line: its name and its points on the canvas.
    lines: list[tuple[str, list[tuple[float, float]]]]
    x_labels: tuple[str, str]
    top_label: str
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = WIDTH - MARGIN
    top: int = MARGIN
    bottom: int = HEIGHT - BOTTOM


def line_chart(title: str, series: dict[str, list[tuple[float, float]]], x_labels: tuple[str, str]) -> Chart | None:
    """None if there is no point to draw."""
    points = [point for line in series.values() for point in line]
    if not points:
        return None
    first, last = min(x for x, _ in points), max(x for x, _ in points)
    highest = max(y for _, y in points) or 1

    def place(x: float, y: float) -> tuple[float, float]:
        across = (x - first) / (last - first) if last > first else 0.5
        return round(LEFT + across * (WIDTH - MARGIN - LEFT), 1), round(
            HEIGHT - BOTTOM - y / highest * (HEIGHT - BOTTOM - MARGIN), 1
        )

    lines = [(name, [place(*point) for point in line]) for name, line in series.items()]
    return Chart(title, lines, x_labels, f"{highest:.3g}")
