"""`add_watch.py CONFIG FOLDER`: adds a folder to a config's `watch`, and leaves the rest of its text as it is."""

import json
import sys
from pathlib import Path

import yaml

# The installer removes the line by this.
MARK = "# install.sh --auditd"


def with_folder(text: str, folder: str) -> str:
    """The config's text, with `folder` among those that are watched."""
    watched = (yaml.safe_load(text) or {}).get("watch") or []
    watched = [watched] if isinstance(watched, str) else watched
    if any(Path(folder).is_relative_to(one) for one in watched):
        return text
    root, line = yaml.compose(text), f"- {json.dumps(folder)}  {MARK}\n"
    if root and root.flow_style:
        raise SystemExit(f"error: add {folder} to `watch` in the config, and run the installer again")
    node = next((value for key, value in (root.value if root else ()) if key.value == "watch"), None)
    if node is None:
        return f"{text}\nwatch:  {MARK}\n  {line}"
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return f"{text[:start]}{line}{' ' * node.start_mark.column}{text[start:]}"
    others = "\n".join(f"  - {json.dumps(one, ensure_ascii=False)}" for one in watched)
    return f"{text[:start].rstrip(' ')}{'' if watched else f'  {MARK}'}\n  {line}{others}{text[end:]}"


if __name__ == "__main__":
    config = Path(sys.argv[1])
    config.write_text(with_folder(config.read_text(encoding="utf-8-sig"), sys.argv[2]), encoding="utf-8")
