"""ResNet-8 in TensorFlow, data-parallel through MultiWorkerMirroredStrategy on CPUs."""

import json
import os
from typing import Any

import keras
import numpy as np
import rendezvous
import task
import tensorflow as tf
from numpy.typing import NDArray


def convolution(x: Any, outputs: int, size: int, stride: int) -> Any:
    x = keras.layers.Conv2D(outputs, size, stride, "same", use_bias=False)(x)
    return keras.layers.BatchNormalization(momentum=0.9)(x)


def block(x: Any, outputs: int) -> Any:
    stride = outputs // x.shape[-1]
    branch = convolution(keras.ops.relu(convolution(x, outputs, 3, stride)), outputs, 3, 1)
    return keras.ops.relu(branch + (x if stride == 1 else convolution(x, outputs, 1, stride)))


def resnet() -> Any:
    images = keras.Input((3, task.SIDE, task.SIDE))
    x = keras.ops.relu(convolution(keras.layers.Permute((2, 3, 1))(images), task.WIDTHS[0], 3, 1))
    for width in task.WIDTHS:
        x = block(x, width)
    scores = keras.layers.Dense(task.CLASSES)(keras.layers.GlobalAveragePooling2D()(x))
    return keras.Model(images, scores)


def strategy_for(settings: task.Settings) -> Any:
    if settings.ranks == 1:
        return tf.distribute.get_strategy()
    workers = rendezvous.addresses(settings.rank, settings.ranks)
    os.environ["TF_CONFIG"] = json.dumps(
        {"cluster": {"worker": workers}, "task": {"type": "worker", "index": settings.rank}}
    )
    return tf.distribute.MultiWorkerMirroredStrategy()


def main() -> None:
    settings = task.Settings.from_environment()
    tf.config.threading.set_intra_op_parallelism_threads(settings.threads)
    task.report("tensorflow_version", tf.__version__)
    strategy = strategy_for(settings)
    keras.utils.set_random_seed(settings.seed)
    with strategy.scope():
        model = resnet()
        optimizer = keras.optimizers.SGD(settings.lr, task.MOMENTUM)
        optimizer.build(model.trainable_variables)

    def replica_step(images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            scores = model(images, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, scores))
            share = loss / settings.ranks  # The optimizer adds up the ranks' gradients.
        optimizer.apply(tape.gradient(share, model.trainable_variables), model.trainable_variables)
        return loss

    graph = tf.function(lambda images, labels: strategy.run(replica_step, (images, labels)))

    def step(images: task.Images, labels: task.Labels) -> float:
        return float(graph(images, labels))

    def predict(images: task.Images) -> NDArray[np.float32]:
        return np.asarray(strategy.run(tf.function(model), (images,)))

    task.train(settings, step, predict)
    task.report_weights(weight.numpy() for weight in model.trainable_variables)


if __name__ == "__main__":
    main()
