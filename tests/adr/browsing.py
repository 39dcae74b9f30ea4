"""A running `adr review`, and a real browser on it."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

LAPTOP = {"width": 1366, "height": 768}
_LOOPBACK_ONLY = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Server:
    def __init__(self, config, *options):
        command = [sys.executable, "-m", "noterep", "adr", "review", str(config), *options]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.log = ""
        while not (found := re.search(r"http://\S+", self.log)):
            self.log += (line := self._process.stdout.readline())
            assert line, self.log
        self.address, self.pid = found[0], self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self._process.returncode is None:
            self._process.kill()
            self.log += self._process.communicate()[0]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("NOTEREP_BROWSER") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in NOTEREP_BROWSER."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_LOOPBACK_ONLY)


def open_page(browser, server, reviewer):
    """Opens the page and gives the name. The page keeps its `errors` and the `addresses` that it asked for."""
    page = browser.new_page(viewport=LAPTOP)
    page.errors, page.addresses = [], []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: "Policy" in line.text and page.errors.append(line.text))
    page.on("request", lambda request: page.addresses.append(request.url))
    page.goto(server.address)
    page.get_by_label("Your name").fill(reviewer)
    page.keyboard.press("Enter")
    return page


def drag_over(page, note, words):
    """Selects words of a note with the mouse."""
    first, last = page.locator(note).evaluate(
        """(note, words) => {
          const edge = (offset, side) => {
            const texts = document.createTreeWalker(note, NodeFilter.SHOW_TEXT);
            while (offset >= texts.nextNode().length) offset -= texts.currentNode.length;
            const letter = new Range();
            letter.setStart(texts.currentNode, offset);
            letter.setEnd(texts.currentNode, offset + 1);
            const box = letter.getBoundingClientRect();
            return [box[side], box.top + box.height / 2];
          };
          const start = note.textContent.indexOf(words);
          return [edge(start, "left"), edge(start + words.length - 1, "right")];
        }""",
        words,
    )
    page.mouse.move(first[0] + 1, first[1])
    page.mouse.down()
    page.mouse.move(last[0] - 1, last[1], steps=3)
    page.mouse.up()
