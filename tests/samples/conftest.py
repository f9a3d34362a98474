"""Long checks on PyTorch's own sample inputs: `LONG_CHECKS=1 pytest tests/samples`."""

import collections
import os

import pytest

# Not even imported otherwise: that takes seconds, and changes PyTorch's global settings.
collect_ignore_glob = [] if os.environ.get("LONG_CHECKS") else ["test_*.py"]

TALLIES = collections.defaultdict(collections.Counter)


@pytest.fixture
def tally(request):
    """Counts the samples of one test file by outcome, as in `tally["agree"] += 1`."""
    return TALLIES[request.path.name]


def pytest_terminal_summary(terminalreporter):
    for file, counts in TALLIES.items():
        terminalreporter.section(f"samples in {file}")
        for outcome in dict.fromkeys(["agree", "differ", *sorted(counts)]):
            terminalreporter.line(f"{counts[outcome]:>9,} {outcome}")
