"""Builds the wheel and the tarball. Start reading at prefix.py."""
