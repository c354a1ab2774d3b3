version: 1
state: {past: present}
sequence_idle_ms: 2500
max_sequences: 12
image: {shortest_edge: 256, crop: 224, filter: bicubic, channels: bgr, mean: [1, 2, 3], std: 4}
