"""`python -m weir` is the `weir` command."""

import os
import sys

from weir._session import HOME

os.execv(HOME / "bin/weir", ["weir", *sys.argv[1:]])
