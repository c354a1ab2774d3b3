# A small ResNet on seeded synthetic images. batch_size is that of one rank. To use an interpreter
# that has the framework already, add `python: PATH` to a section, or set WEIR_PYTHON.
pytorch_config:
  launch: per-rank
  batch_size: 32
  max_train_steps: 120
  lr: 0.02
  seed: 1
  # Used where there are GPUs. Without them, the ranks share the CPU.
  device_group_1p: 0
  device_group_2p: 0 1
  device_group_4p: 0 1 2 3
  device_group_8p: 0 1 2 3 4 5 6 7
  mpirun_ip:     # host:count,host:count
  docker_image:  # Any image with Bash and Python 3.11

tensorflow_config:
  launch: per-rank
  batch_size: 32
  max_train_steps: 120
  lr: 0.02
  seed: 1
  mpirun_ip:
  docker_image:

mindspore_config:
  launch: per-rank
  batch_size: 32
  max_train_steps: 120
  lr: 0.02
  seed: 1
  mpirun_ip:
  docker_image:
