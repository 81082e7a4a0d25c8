"""Made-up folders of documents, for workloads and synthetic attacks to work on."""

import random

_WORDS = [
    "budget",
    "invoice",
    "report",
    "notes",
    "plan",
    "contract",
    "photo",
    "scan",
    "minutes",
    "draft",
    "summary",
    "order",
    "letter",
    "slides",
]
_FOLDERS = [
    "finance",
    "legal",
    "sales",
    "travel",
    "family",
    "archive",
    "clients",
    "photos",
    "school",
    "taxes",
    "designs",
    "team",
]
OFFICE_TYPES = ("docx", "xlsx", "pdf", "jpg", "jpg", "png", "txt", "txt", "pptx", "csv", "doc", "zip", "mp4", "odt")


def document_tree(
    chance: random.Random, folders: int, most_files: int, types: tuple[str, ...] = OFFICE_TYPES
) -> dict[str, list[str]]:
    """File names by folder, with `/` between a folder's parts."""
    tree: dict[str, list[str]] = {}
    for index in range(folders):
        parent = chance.choice(["", *(f"{folder}/" for folder in tree if folder.count("/") < 2)])
        tree[f"{parent}{chance.choice(_FOLDERS)}{index}"] = [
            f"{chance.choice(_WORDS)} {index * 100 + number}.{chance.choice(types)}"
            for number in range(chance.randint(1, most_files))
        ]
    return tree
