"""The geometry of an incident's process tree. A template draws it as SVG."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.detection.explanation import program
from agent.report.process_tree import TreeProcess, roots_of
from agent.report.story import Step
from agent.store.cases import OPEN

WIDTH, ROW, BOX, INDENT = 900, 30, 24, 26
# The picture is cut into slices, so that a printer can break the page between them.
ROWS_IN_SLICE = 24
_DEEPEST = 14
_NAME_WIDTH, _COMMAND_WIDTH = 7.9, 6.7


@dataclass
class Node:
    """A box, the text beside it, and the line to it from its parent."""

    x: float
    y: float
    width: float
    name: str
    text: str
    whole_text: str
    # A severity, `closed`, or `context` for a process that is no finding.
    tone: str
    case_id: str
    # Where the line begins, unless it is a root.
    joint: tuple[float, float] | None
    is_caused: bool


@dataclass
class Slice:
    """Some rows of the picture, with the lines that pass through them to later rows."""

    top: float
    height: float
    nodes: list[Node]
    lines: list[Node]
    width: int = WIDTH
    box: int = BOX


def tree_picture(steps: list[Step]) -> list[Slice]:
    """One row for each process, below the one that started it or that caused it to run."""
    nodes: list[Node] = []
    waiting: list[tuple[TreeProcess, int, Node | None]] = [(root, 0, None) for root in reversed(roots_of(steps))]
    while waiting:
        process, depth, above = waiting.pop()
        nodes.append(_node(process, min(depth, _DEEPEST), len(nodes), above))
        in_order = sorted(process.children, key=lambda child: child.time)
        waiting += [(child, depth + 1, nodes[-1]) for child in reversed(in_order)]
    return list(_slices(nodes))


def as_text(steps: list[Step]) -> list[str]:
    """The same tree as indented lines."""
    nodes = (node for part in tree_picture(steps) for node in part.nodes)
    return [f"{'  ' * int(node.x // INDENT)}{node.name}  {node.text}".rstrip() for node in nodes]


def _node(process: TreeProcess, depth: int, row: int, above: Node | None) -> Node:
    name = _cut(program(process.who), 34)
    x, width = 1 + depth * INDENT, 18 + _NAME_WIDTH * len(name)
    text = process.cause or process.who.arguments.strip() or (process.steps[0].reasons[0] if process.steps else "")
    open_steps = [step for step in process.steps if step.row.status in OPEN]
    worst = max(open_steps, key=lambda step: step.row.severity, default=None)
    return Node(
        x=x,
        y=row * ROW + (ROW - BOX) / 2,
        width=round(width),
        name=name,
        text=_cut(text, int((WIDTH - x - width - 12) / _COMMAND_WIDTH)),
        whole_text=process.who.command_line or process.who.image or name,
        tone=worst.severity if worst else "closed" if process.steps else "context",
        case_id=(worst or process.steps[0]).case.id if process.steps else "",
        joint=(above.x + INDENT / 2 - 3, above.y + BOX) if above else None,
        is_caused=bool(process.cause),
    )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _slices(nodes: list[Node]) -> Iterator[Slice]:
    for start in range(0, len(nodes), ROWS_IN_SLICE):
        own = nodes[start : start + ROWS_IN_SLICE]
        top, height = start * ROW, len(own) * ROW
        yield Slice(top, height, own, [one for one in nodes[start:] if one.joint and one.joint[1] < top + height])
