"""Other load generators, to hold Weir's to."""
