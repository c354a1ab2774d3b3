# An interpreter old enough for Paddle Serving's client, which is in paddle-requirements.txt.
name: weir-paddle
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.8.20
  - pip=24.3.1
