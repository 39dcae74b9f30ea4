"""The manual's pages, and the examples on them.

Two things in the text before a block mean something here:

- `<!-- not run: the reason -->` marks a block that needs what a test cannot have.
- A paragraph that ends in "as `NAME`:" gives the name of the file that the reader is to save the block in.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
SHELLS = ("sh", "bash", "console", "")


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str
    is_run: bool
    file: str | None

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    def commands(self):
        """Gives the arguments of each call of noterep, whether by its name or through a script of `jobs/`."""
        found = []
        for line in self.text.replace("\\\n", " ").splitlines() if self.language in SHELLS else ():
            if call := re.search(r"(?:^\s*|\$ |&& |/bin/)noterep (.*)|\bjobs/(\w+)\.py( .*)", line):
                arguments = re.split(r" \d?>| &&| \|", "".join(call.groups("")))[0]
                found.append(shlex.split(arguments, comments=True))
        return found

    def run(self, names):
        """Runs Python, so that a traceback names the line of the page."""
        exec(compile("\n" * self.line + self.text, str(self.page), "exec"), names)

    def save(self, folder):
        (path := folder / self.file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text)


def blocks_of(page):
    blocks, before = [], ""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "fence":
            is_run = not re.fullmatch(r"<!-- not run: .+ -->\s*", before)
            file = re.search(r"\sas\s`([^`]+)`:$", before)
            blocks.append(Block(page, token.map[0] + 1, token.info, token.content, is_run, file and file[1]))
        before = token.content or before
    return blocks


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
