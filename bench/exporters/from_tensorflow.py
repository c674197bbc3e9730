"""Export a channels-last Keras model with a dynamic batch: from_tensorflow.py NAME PATH"""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers
from weights import as_if_trained


def mobilenet_v3() -> keras.Model:
    return keras.applications.MobileNetV3Small((224, 224, 3), weights=None, classifier_activation=None)


def efficientnet() -> keras.Model:
    model = keras.applications.EfficientNetB0(weights=None, classifier_activation=None)
    # As TensorFlow tensors, the image's statistics would be exported as inputs.
    statistics = model.get_layer("normalization")
    statistics.mean, statistics.variance = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    return model


def unet() -> keras.Model:
    def block(x: Any, channels: int) -> Any:
        for _ in range(2):
            x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(channels, 3, padding="same")(x)))
        return x

    x = image = keras.Input((128, 128, 3), name="image")
    skips = []
    for channels in (16, 32, 64):
        skips.append(block(x, channels))
        x = layers.MaxPooling2D()(skips[-1])
    x = block(x, 128)
    for channels in (64, 32, 16):
        x = block(layers.Concatenate()([layers.UpSampling2D()(x), skips.pop()]), channels)
    return keras.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))


def lstm() -> keras.Model:
    tokens = keras.Input((64,), dtype="int32", name="tokens")
    x = layers.Conv1D(128, 5, padding="same", activation="relu")(layers.Embedding(1000, 128)(tokens))
    x = layers.Bidirectional(layers.LSTM(64, return_sequences=True))(layers.MaxPooling1D()(x))
    return keras.Model(tokens, layers.Dense(10)(layers.GRU(64)(x)))


def transformer() -> keras.Model:
    gelu = partial(keras.activations.gelu, approximate=True)  # The exact one needs Erfc, which tf2onnx lacks.
    tokens = keras.Input((64,), dtype="int32", name="tokens")
    x = layers.Embedding(1000, 256)(tokens)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, activation=gelu)(x)))
    return keras.Model(tokens, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))


def by_tf2onnx(model: keras.Model, path: str) -> None:
    signature = [tf.TensorSpec(model.input_shape, model.input.dtype, "image")]
    tf2onnx.convert.from_function(tf.function(lambda image: model(image)), signature, output_path=path)


def by_keras(model: keras.Model, path: str) -> None:
    model(np.zeros((1, *model.input_shape[1:]), model.input.dtype))  # Keras exports only what it has called.
    model.export(path, format="onnx", verbose=False)


MODELS = {
    "mobilenet-v3-tf": (mobilenet_v3, by_tf2onnx),
    "unet-tf": (unet, by_tf2onnx),
    "efficientnet-keras": (efficientnet, by_keras),
    "lstm-keras": (lstm, by_keras),
    "transformer-keras": (transformer, by_keras),
}

if __name__ == "__main__":
    name, path = sys.argv[1:]
    build, export = MODELS[name]
    keras.utils.set_random_seed(0)
    model = build()
    for weight in model.weights:
        weight.assign(as_if_trained(weight))
    export(model, path)
