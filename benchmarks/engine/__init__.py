"""The encoder engine, served, against the fastest runtimes in process."""
