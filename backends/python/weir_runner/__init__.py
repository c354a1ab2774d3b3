"""The far end of src/weir/tasks/script. It needs Python 3.8 and NumPy, and nothing else."""
