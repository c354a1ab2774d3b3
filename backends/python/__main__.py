"""Runs one of Triton's Python models for `weir serve`. Its argument only names it for `ps`."""

from weir_runner.process import main

if __name__ == "__main__":
    main()
