"""The manual is true: its code runs, its outputs and generated pages are current, its links hold.

`docs/regenerate.py` says how a page shows an output, and rewrites what is out of date.
"""

import importlib.util
import json
import re
import socket
from pathlib import Path

import pytest

import tinygrad_edu as tg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STALE = "out of date: run `python docs/regenerate.py`"

spec = importlib.util.spec_from_file_location("regenerate", ROOT / "docs" / "regenerate.py")
regenerate = importlib.util.module_from_spec(spec)
spec.loader.exec_module(regenerate)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(path):
    return path.read_text(encoding="utf-8")


def words(text):
    """What stays the same in an output whose numbers vary."""
    return re.findall(r"[A-Za-z_]+", re.sub(r"\de[-+]\d", "", text))


def prose(text):
    return re.sub(r"^```.*?^```$", "", text, flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(read(page)), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(text, page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(text))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.fixture
def offline_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the docs went online"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the docs went online"))


@every_page
def test_the_code_runs_and_gives_the_outputs_shown(page, offline_in_an_empty_folder):
    if page.name == "replay.md" and not tg.compiler_is_on():
        pytest.skip("replay needs the compiler")
    text, blocks = read(page), 0
    for block, printed, picture in regenerate.run_blocks(text):
        blocks += 1
        if block["varies"]:
            assert words(printed) == words(block["text"]), block["code"]
        elif block["text"] is not None:
            assert printed == block["text"], block["code"]
        if picture is not None:
            regenerate.save_picture(picture, "picture.png")
    assert blocks == len(re.findall("``` *py", text)), "start a block with ```python, unindented"


def test_the_tutorials_network_learns_and_its_broken_ones_do_worse(offline_in_an_empty_folder):
    names = {}
    for block in regenerate.BLOCK.finditer(read(ROOT / "docs" / "tutorial.md")):
        exec(block["code"], names)
    good, raw, raw_and_slow, *stuck = [history[-1][2] for history in names["runs"].values()]
    assert good > 0.85 and raw < 0.5 < raw_and_slow and max(stuck) < 0.2
    losses = [history[-1][1] for history in names["runs"].values()]
    assert 2 * losses[0] < min(losses[1:])


@every_page
def test_links_and_images_exist(page):
    assert broken_links(read(page), page) == []


def test_a_broken_link_is_noticed():
    text = "[a](tour.md#add-an-op) [b](tour.md#none) ![c](images/none.png) [d](https://example.org)"
    assert broken_links(text, ROOT / "docs" / "api.md") == ["tour.md#none", "images/none.png"]


def test_the_notebook_is_the_tutorial():
    tutorial = read(ROOT / "docs" / "tutorial.md")
    assert read(regenerate.NOTEBOOK) == regenerate.notebook(tutorial), STALE
    sources = {"code": [], "markdown": []}
    for cell in json.loads(read(regenerate.NOTEBOOK))["cells"]:
        sources[cell["cell_type"]].append("".join(cell["source"]))
    assert sources["code"] == re.findall(r"```python\n(.*?)\n```", tutorial, re.DOTALL)
    assert broken_links("\n".join(sources["markdown"]), regenerate.NOTEBOOK) == []


def test_the_api_reference_is_current():
    assert read(ROOT / "docs" / "api.md") == regenerate.api(), STALE


def test_every_public_name_has_a_line():
    page = read(ROOT / "docs" / "api.md")
    sections = dict(section.split("\n", 1) for section in page.split("\n## ")[1:])
    for title in ["tg", "tg.Tensor", "tg.nn", "tg.nn.functional", "tg.vision.transforms"]:
        owner = eval(title, {"tg": tg})
        names = getattr(owner, "__all__", [name for name in dir(owner) if name[0] != "_"])
        assert [name for name in names if f"| `{name}` |" not in sections[title]] == []
    assert regenerate.undocumented() == [], "these need a docstring"
