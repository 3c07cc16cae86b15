"""Reading the manual's examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, *languages):
    return re.findall(
        rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    )


def commands(page):
    """The words after `sweep` in each."""
    text = "\n".join(blocks(page, "console", "sh", "bash")).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?sweep (.*)", text, re.MULTILINE)
    return [shlex.split(re.split(r" [>|&]", line)[0], comments=True) for line in lines]
