# Every key of version 1 but `sample`. Files like this must load in every later release.
version: 1
batching: same-shape
max_batch: 16
max_elements: 4096
split: false
overrun: true
max_delay_ms: 2.5
max_queue: 100
workers: 2
threads: 3
load_timeout_s: 60
check_timeout_s: 5
audit: false
tolerance: 1e-3
inputs:
  x: {datatype: FP32, shape: [-1, 8], kind: dense, batch_axis: 1, meaning: mask, padding: -.inf}
  values: {offsets: starts}
  starts: {form: starts}
outputs:
  y: {kind: dense, batch_axis: 1, trim: [0, 2]}
  boxes: {offsets: counts}
  counts: {form: counts}
