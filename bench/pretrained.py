"""Export pretrained models with real inputs, for judging quantizers: pretrained.py FOLDER [NAME...]

Each lands as FOLDER/NAME.onnx, with inputs in NAME.calibration/ and NAME.test/. Models already there are kept.
The test inputs share no sentence, passage or photograph with the calibration inputs.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np

# The frameworks are imported where they are used, or they would count in the memory of each peer that calls feeds_of.
Feed = dict[str, np.ndarray]
Builder = Callable[[Path], tuple[list[Feed], list[Feed]]]

LICENCES = Path("/usr/share/common-licenses")
CALIBRATION_PHOTOS = ("astronaut.png", "rocket.jpg", "motorcycle_left.png", "hubble_deep_field.jpg", "grass.png")
TEST_PHOTOS = ("chelsea.png", "coffee.png", "camera.png", "coins.png", "china.jpg", "flower.jpg")


def texts() -> tuple[str, str]:
    """Halves of Python's reference manual, each with some licences."""
    pages = list(dict.fromkeys(topics.values()))
    parts = (pages[::2], ("MPL-2.0", "Apache-2.0")), (pages[1::2], ("GFDL-1.3", "Artistic"))
    calibration, test = (" ".join([*half, *((LICENCES / name).read_text() for name in names)]) for half, names in parts)
    return re.sub(r"\s+", " ", calibration), re.sub(r"\s+", " ", test)


def sentences(repository: str, names: list[str]) -> tuple[list[Feed], list[Feed]]:
    import transformers as hf

    tokenizer = hf.AutoTokenizer.from_pretrained(repository)
    calibration, test = ([s for s in re.split(r"(?<=\.) ", text) if 40 < len(s) < 400] for text in texts())
    test = [sentence for sentence in test if sentence not in set(calibration)]

    def feeds(lines: list[str], count: int) -> list[Feed]:
        encoded = (tokenizer(line, return_tensors="np") for line in lines[:: len(lines) // count][:count])
        return [{name: tokens[name].astype(np.int64) for name in names} for tokens in encoded]

    return feeds(calibration, 64), feeds(test, 200)


def passages(repository: str) -> tuple[list[Feed], list[Feed]]:
    import transformers as hf

    tokenizer = hf.AutoTokenizer.from_pretrained(repository)

    def feeds(text: str, count: int) -> list[Feed]:
        ids = np.array(tokenizer(text, verbose=False)["input_ids"], np.int64)
        starts = np.linspace(0, len(ids) - 256, count, dtype=int)
        return [{"input_ids": ids[None, at : at + 256], "attention_mask": np.ones((1, 256), np.int64)} for at in starts]

    calibration, test = texts()
    return feeds(calibration, 16), feeds(test, 12)


def crops() -> tuple[list[Feed], list[Feed]]:
    import skimage
    import sklearn
    from PIL import Image

    folders = Path(skimage.__file__).parent / "data", Path(sklearn.__file__).parent / "datasets/images"
    rng = np.random.default_rng(0)

    def feeds(names: tuple[str, ...], count: int) -> Iterator[Feed]:
        photos = [Image.open(f / name).convert("RGB") for name in names for f in folders if (f / name).exists()]
        for index in range(count):
            photo = photos[index % len(names)]
            side = int(min(photo.size) * rng.uniform(0.5, 1))
            left, top = (int(rng.integers(0, extent - side + 1)) for extent in photo.size)
            pixels = np.array(photo.crop((left, top, left + side, top + side)).resize((224, 224))) / 255
            pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
            yield {"image": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)}

    return list(feeds(CALIBRATION_PHOTOS, 40)), list(feeds(TEST_PHOTOS, 72))


def export(network: Any, path: Path, feed: Feed, output: str, axes: dict[int, str]) -> None:
    import torch

    torch.onnx.export(
        network.eval(), tuple(map(torch.from_numpy, feed.values())), path, input_names=list(feed),
        output_names=[output], dynamic_axes=dict.fromkeys(feed, axes), opset_version=17, dynamo=False,
    )  # fmt: skip


def classifier(name: str) -> Builder:
    def build(path: Path) -> tuple[list[Feed], list[Feed]]:
        import timm

        feeds = crops()
        export(timm.create_model(name, pretrained=True), path, feeds[0][0], "logits", {0: "batch"})
        return feeds

    return build


def encoder(repository: str, names: list[str]) -> Builder:
    def build(path: Path) -> tuple[list[Feed], list[Feed]]:
        import transformers as hf

        from corpus import BATCH_SEQUENCE, ByName

        feeds = sentences(repository, names)
        network = hf.AutoModel.from_pretrained(repository, attn_implementation="eager")
        export(ByName(network, names), path, feeds[0][0], "embeddings", BATCH_SEQUENCE)
        return feeds

    return build


def language_model(repository: str) -> Builder:
    def build(path: Path) -> tuple[list[Feed], list[Feed]]:
        import transformers as hf

        from corpus import BATCH_SEQUENCE, ByName

        feeds = passages(repository)
        options = {"attn_implementation": "eager", "dtype": "float32", "use_cache": False}
        network = hf.AutoModelForCausalLM.from_pretrained(repository, **options)
        export(ByName(network, list(feeds[0][0])), path, feeds[0][0], "logits", BATCH_SEQUENCE)
        return feeds

    return build


BERT_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
MODELS = {
    "minilm": encoder("sentence-transformers/all-MiniLM-L6-v2", BERT_INPUTS),
    "distilbert": encoder("distilbert/distilbert-base-uncased", BERT_INPUTS[:2]),
    "resnet50": classifier("resnet50.a1_in1k"),
    "mobilenetv3": classifier("mobilenetv3_large_100.ra_in1k"),
    "smollm2": language_model("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "distilgpt2": language_model("distilbert/distilgpt2"),
}


def build(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or MODELS:
        if (folder / f"{name}.test").exists():
            continue
        for part, feeds in zip(("calibration", "test"), MODELS[name](folder / f"{name}.onnx"), strict=True):
            (folder / f"{name}.{part}").mkdir(exist_ok=True)
            for index, feed in enumerate(feeds):
                np.savez(folder / f"{name}.{part}/{index:03}.npz", allow_pickle=False, **feed)
        print(folder / f"{name}.onnx", flush=True)


def feeds_of(source: Path, part: str) -> list[Feed]:
    return [dict(np.load(file)) for file in sorted(source.with_suffix(f".{part}").glob("*.npz"))]


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        raise SystemExit(f"{__doc__}\nNAME: {', '.join(MODELS)}")
    build(Path(sys.argv[1]), sys.argv[2:])
