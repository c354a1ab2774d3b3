"""The servers that Weir is compared with, each running its model on one thread."""
