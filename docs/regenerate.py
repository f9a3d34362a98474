"""Rewrite the parts of the manual that the product makes: `python docs/regenerate.py`.

It runs the ```python blocks of the pages in RUN. What directly follows a block is its result:

    ```text           what the block prints, and the value of its last line
    ```text varies    the same, where the numbers depend on the processor or the clock
    ![…](….png)       the figure or graph that is the value of its last line

It then writes examples/tutorial.ipynb from tutorial.md, and api.md from the docstrings.
"""

import ast
import contextlib
import inspect
import io
import json
import linecache
import re
import tempfile
from pathlib import Path

from PIL import Image

import tinygrad_edu as tg
from tinygrad_edu.explain.diagnosis import Diagnosis
from tinygrad_edu.explain.graph import Graph
from tinygrad_edu.explain.summary import Summary
from tinygrad_edu.explain.trace import Trace

DOCS = Path(__file__).resolve().parent
NOTEBOOK = DOCS.parent / "examples" / "tutorial.ipynb"
RUN = ["../README.md", "tutorial.md", "explain.md", "tour.md", "replay.md"]
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text(?P<varies> varies)?\n(?P<text>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<picture>[^)]+)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


def run_blocks(page):
    """Run a page as a notebook would. Yield each block, its text, and its picture or None."""
    names = {"__name__": "__main__"}
    for number, block in enumerate(BLOCK.finditer(page), 1):
        code, file = block["code"], f"cell {number}"
        linecache.cache[file] = len(code), None, code.splitlines(True), file  # for tracebacks
        tree, value = ast.parse(code, file), None
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(tree, file, "exec"), names)
            if last:
                value = eval(compile(ast.Expression(last.value), file, "eval"), names)
            is_picture = isinstance(value, Graph) or hasattr(value, "savefig")
            if value is not None and not is_picture:
                print(repr(value))
        yield block, printed.getvalue(), value if is_picture else None


def save_picture(picture, path):
    if isinstance(picture, Graph):
        picture.save(path)
    else:
        picture.savefig(path, dpi=90)
    with Image.open(path) as image:  # a palette makes the file several times smaller
        small = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def with_results(page):
    """The page with its outputs brought up to date. Its pictures are saved on the way."""
    parts, done = [], 0
    for block, text, picture in run_blocks(page):
        if block["text"] is not None:
            parts += [page[done : block.start("text")], text]
            done = block.end("text")
        if block["picture"]:
            save_picture(picture, DOCS / block["picture"])
    return "".join(parts) + page[done:]


def notebook(page):
    """A page's prose and code as cells. The outputs are left for the student to make."""
    pieces, done = [], 0
    for block in BLOCK.finditer(page):
        pieces += [("markdown", page[done : block.start()]), ("code", block["code"])]
        done = block.end()
    cells = []
    for kind, source in [*pieces, ("markdown", page[done:])]:
        if kind == "markdown":
            source = re.sub(r"\]\((?!#|\w+:)", "](../docs/", source).replace("../docs/../", "../")
        if lines := source.strip().splitlines(True):
            cell = {"cell_type": kind, "id": f"cell-{len(cells)}", "metadata": {}, "source": lines}
            cells.append(
                cell | ({"execution_count": None, "outputs": []} if kind == "code" else {})
            )
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}}
    contents = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(contents, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


# The API reference.

WITH_MEMBERS = [tg.Tensor, tg.nn.Module, tg.optim.Optimizer, tg.explain.record]
WITH_MEMBERS += [tg.autograd.Function, tg.distributions.Categorical, tg.distributions.Normal]
REPORTS = [Graph, Trace, Summary, Diagnosis]  # what the explain tools return
INTRODUCTION = """# API reference

One line a name, after `import tinygrad_edu as tg`. `help(tg.nn.Linear)` gives the arguments and an
example. `python docs/regenerate.py` writes this page from the docstrings.
"""


def public_names(owner):
    if hasattr(owner, "__all__"):
        return owner.__all__
    names = [name for name in dir(owner) if not name.startswith("_")]
    if inspect.isclass(owner):
        return names
    return [n for n in names if getattr(getattr(owner, n), "__module__", "") == owner.__name__]


def sections(title="tg", owner=tg):
    """Each public module, and the classes whose methods are listed, by title."""
    yield title, owner
    members = {name: getattr(owner, name) for name in sorted(public_names(owner), key=str.lower)}
    for name, value in members.items():
        if any(value is kind for kind in WITH_MEMBERS):
            yield f"{title}.{name}", value
    if owner is tg.explain:
        yield from ((kind.__name__, kind) for kind in REPORTS)
    for name, value in members.items():
        if inspect.ismodule(value) and public_names(value):
            yield from sections(f"{title}.{name}", value)


def description(value):
    """The first sentence of a docstring, or the value of a constant. Empty if there is neither."""
    if isinstance(value, (bool, int, float, str, type(None))):
        return f"`{value!r}`"
    if isinstance(value, tg.dtype):
        return f"The dtype {value.numpy.name}."
    if not (callable(value) or inspect.ismodule(value) or inspect.isdatadescriptor(value)):
        return f"An instance of `{type(value).__name__}`."
    doc = value.__doc__ if inspect.isclass(value) else inspect.getdoc(value)
    if (doc or "").startswith(">>>"):
        return ""
    paragraph = " ".join((doc or "").split("\n\n")[0].split())
    sentence = re.split(r"(?<=[^.]\.) (?=[A-Z`])", paragraph)[0]
    # Outside `code`, Markdown would read * and < in a formula as markup.
    parts = sentence.split("`")
    parts[::2] = [re.sub(r"([*<])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts).replace("|", r"\|")


def entries(owner):
    names = sorted(public_names(owner), key=lambda name: (name.lower(), name))
    return {name: description(getattr(owner, name)) for name in names}


def api():
    everything = dict(sections())
    links = [f"[{title}](#{title.replace('.', '').lower()})" for title in everything]
    lines = [INTRODUCTION, " ·\n".join(links)]
    for title, owner in everything.items():
        lines += ["", f"## {title}", "", "| Name | What it is |", "|---|---|"]
        for name, text in entries(owner).items():
            if owner is tg.Tensor and getattr(tg, name, None) is getattr(owner, name):
                text = f"`tg.{name}` as a method."
            lines.append(f"| `{name}` | {text} |")
    return "\n".join(lines) + "\n"


def undocumented():
    return [f"{t}.{n}" for t, owner in sections() for n, text in entries(owner).items() if not text]


def main():
    for name in RUN:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page = with_results((DOCS / name).read_text(encoding="utf-8"))
        write(DOCS / name, page)
    write(NOTEBOOK, notebook((DOCS / "tutorial.md").read_text(encoding="utf-8")))
    write(DOCS / "api.md", api())
    if names := undocumented():
        print("These public names have no docstring:", *names)


def write(path, text):
    path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
