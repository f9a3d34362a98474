"""The command line: `python -m tinygrad_edu run script.py [args]`."""

import sys

from .runner.script import main

sys.exit(main(sys.argv[1:]))
