import os

# The reference must no more report to Microsoft than Weir does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
