"""Upload the page to a Hugging Face Space: `python -m demo.publish you/itmsc`."""

import argparse
import shutil
from pathlib import Path

from huggingface_hub import HfApi

ROOT = Path(__file__).parent.parent
_FILES = ("README.md", "LICENSE", "app.py", "requirements.txt")
_FOLDERS = ("itmsc", "demo", "assets", "docs")


def space_files() -> list[str]:
    """What a Space needs, and nothing else that may lie in the checkout."""
    inside = (path.relative_to(ROOT) for folder in _FOLDERS for path in (ROOT / folder).rglob("*"))
    return [
        *_FILES,
        *(
            path.as_posix()
            for path in sorted(inside)
            if (ROOT / path).is_file() and not any(p.startswith((".", "__pyc")) for p in path.parts)
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("space", nargs="?", help="an existing Gradio Space, as owner/name")
    where.add_argument("--copy-to", type=Path, help="copy the same files here, for a rehearsal")
    options = parser.parse_args()
    if options.space:
        print(
            HfApi().upload_folder(
                repo_id=options.space,
                repo_type="space",
                folder_path=ROOT,
                allow_patterns=space_files(),
            )
        )
        return
    for name in space_files():
        (options.copy_to / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, options.copy_to / name)


if __name__ == "__main__":
    main()
