"""Closed-loop load generators: each client sends a request as soon as its last is answered."""
