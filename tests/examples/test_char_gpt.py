import re
import runpy
import unicodedata
from pathlib import Path

import pytest

example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "char_gpt.py"))
TEXT = "Der Bär läuft über die Straße, denn dort gibt es süße Äpfel.\n" * 20


def test_it_learns_the_default_text_and_samples(tmp_path, capsys):
    example["main"](["--steps", "25", "--length", "10", "--prompt", "The ", "--out", str(tmp_path)])
    first, last = map(float, re.findall(r"loss (\S+)", capsys.readouterr().out))
    assert last < first - 1
    sample = (tmp_path / "sample.txt").read_text(encoding="utf-8")
    assert sample.startswith("The ") and len(sample) == 14


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "text.txt"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert example["read_text"](path) == TEXT


def test_bad_input_gets_one_line(tmp_path):
    (tmp_path / "short.txt").write_text("abc")
    for arguments, cause in [
        ([str(tmp_path / "short.txt")], "3 characters"),
        ([str(tmp_path / "absent.txt")], "absent.txt"),
        (["--prompt", "猫"], "never uses"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            example["main"](arguments)


def test_split_accents_and_old_line_ends_read_the_same(tmp_path):
    path = tmp_path / "text.txt"
    path.write_bytes(unicodedata.normalize("NFD", TEXT).replace("\n", "\r").encode())
    assert example["read_text"](path) == TEXT
