"""Records a training step, and runs it again without Python. See docs/replay.md.

`watcher` writes the `log` of one call, which with its inputs and outputs is a `recording`. `reach`
notes all that the call depends on. `ghosts` find the kernels behind the log, `program` puts them in
a row, and a `replayer` runs that. `replayed` decides which of these is due.
"""

from .replayed import replay

__all__ = ["replay"]
