"""Export a Flax model with a dynamic batch through jax2onnx: from_jax.py NAME PATH"""

from __future__ import annotations

import sys
from functools import partial

import jax
import jax.numpy as jnp
import onnx
from flax import linen as nn
from jax2onnx import to_onnx
from weights import as_if_trained

WIDTH, HEADS, LAYERS, VOCABULARY = 192, 3, 4, 1000


class ResNet18(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        conv, norm = partial(nn.Conv, use_bias=False), partial(nn.BatchNorm, use_running_average=True)
        x = nn.relu(norm()(conv(64, (7, 7), 2, padding=3)(x)))
        x = nn.max_pool(x, window_shape=(3, 3), strides=(2, 2), padding="SAME")
        for channels in (64, 64, 128, 128, 256, 256, 512, 512):
            stride = channels // x.shape[-1]
            y = nn.relu(norm()(conv(channels, (3, 3), stride)(x)))
            y = norm()(conv(channels, (3, 3))(y))
            if stride > 1:
                x = norm()(conv(channels, (1, 1), stride)(x))
            x = nn.relu(x + y)
        return nn.Dense(1000)(x.mean((1, 2)))


class Encoder(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array | None = None) -> jax.Array:
        x += self.param("positions", nn.initializers.normal(0.02), (1, *x.shape[1:]))
        for _ in range(LAYERS):
            x += nn.MultiHeadDotProductAttention(HEADS)(nn.LayerNorm()(x), mask=mask)
            x += nn.Dense(WIDTH)(nn.gelu(nn.Dense(4 * WIDTH)(nn.LayerNorm()(x))))
        return nn.LayerNorm()(x)


class VisionTransformer(nn.Module):
    @nn.compact
    def __call__(self, image: jax.Array) -> jax.Array:
        patches = nn.Conv(WIDTH, (16, 16), 16, padding="VALID")(image)
        batch, rows, columns, _ = patches.shape
        token = jnp.tile(self.param("token", nn.initializers.zeros, (1, 1, WIDTH)), (batch, 1, 1))
        x = jnp.concatenate([token, patches.reshape(batch, rows * columns, WIDTH)], 1)
        return nn.Dense(1000)(Encoder()(x)[:, 0])


class GPT(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        embedding = nn.Embed(VOCABULARY, WIDTH)
        return embedding.attend(Encoder()(embedding(tokens), nn.make_causal_mask(tokens)))


MODELS: dict[str, tuple[type[nn.Module], tuple[int, ...], jnp.dtype]] = {
    "resnet-flax": (ResNet18, (224, 224, 3), jnp.float32),
    "vit-flax": (VisionTransformer, (224, 224, 3), jnp.float32),
    "gpt-flax": (GPT, (64,), jnp.int32),
}

if __name__ == "__main__":
    name, path = sys.argv[1:]
    build, shape, dtype = MODELS[name]
    model = build()
    variables = jax.tree.map(as_if_trained, model.init(jax.random.key(0), jnp.zeros((1, *shape), dtype)))
    signature = [jax.ShapeDtypeStruct(("batch", *shape), dtype)]
    exported = to_onnx(lambda x: model.apply(variables, x), signature)
    # Where jax2onnx cancels Transposes it leaves the old shapes declared, and ONNX Runtime refuses those.
    del exported.graph.value_info[:]
    onnx.save(exported, path)
