"""Race graft against its peers and against cp: race.py GRAFT FOLDER [PART...]

FOLDER holds the models of corpus.py, devices.py, exports.py, published.py and pretrained.py, in folders of those
names. It gets the other models and one PART.json of figures for each part.
"""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

import onnx

import large
import stress
from peers import PEERS, RULE
from timing import PEER_SCRIPT, QUANTIZER_SCRIPT, clock, empty, interleave, measure, rounds_for

HERE = Path(__file__).parent
ROUNDS = 5
Results = dict[str, Any]

# A tool is a peer of quantizers.py, or graft with a pipeline and its options.
VNNI = "--target onnxruntime-vnni"
DYNAMIC = [f"graft int8-dynamic {VNNI}", "graft int8-dynamic", "ort-dynamic"]
STATIC = [f"graft int8 --data {VNNI}", "graft int8 --data", "ort-static", "ort-static-tuned", "nncf-static"]
INT4 = [f"graft weights-int4 --data {VNNI}", "ort-int4", "nncf-int4"]
QUANTIZERS = {
    "minilm": DYNAMIC + STATIC,
    "distilbert": DYNAMIC,
    "resnet50": [*STATIC, "ort-static-percentile"],
    "mobilenetv3": [*STATIC, "ort-static-percentile"],
    "smollm2": [f"graft weights-int8 {VNNI}", "ort-int8-weights", f"graft weights-int4 {VNNI}", *INT4],
    "distilgpt2": INT4,
}


def judge(original: Path, rewritten: Path, script: str = "judge.py") -> Results:
    """In a process of its own, since a result may crash the runtime."""
    done = subprocess.run([sys.executable, HERE / script, original, rewritten], capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"{script} failed on {rewritten}: {done.stderr.strip()[-300:]}")
    return dict(json.loads(done.stdout))


class Race:
    def __init__(self, graft: str, folder: Path) -> None:
        self.graft, self.folder = graft, folder
        self.out = folder / "out"
        self.target = self.out / "out.onnx"

    def command(self, tool: str, source: Path) -> list[str]:
        if tool == "graft":
            return [self.graft, "run", str(source), "-o", str(self.target)]
        if tool == "cp":
            return ["cp", "--reflink=never", str(source), str(self.target)]
        return [sys.executable, PEER_SCRIPT, tool, str(source), str(self.target)]

    def one_model(self, source: Path) -> Results:
        """Every tool runs once and is judged. Then graft, cp, ONNX Runtime and the fastest peer take turns."""
        tools: Results = {}
        for tool in ("graft", *PEERS):
            empty(self.out)
            tools[tool] = measure(self.command(tool, source)) | judge(source, self.target)
        fastest = min(PEERS, key=lambda peer: tools[peer]["work"])
        commands = {tool: self.command(tool, source) for tool in ("onnxruntime", fastest, "cp", "graft")}
        for tool, figures in interleave(commands, self.out, rounds_for(tools[fastest]["work"] + 0.02)).items():
            tools[tool] = tools.get(tool, {}) | figures
        print(f"{source.stem}: {tools['graft']['work']:.3f} s, {fastest} {tools[fastest]['work']:.3f} s", flush=True)
        return tools

    def models(self, *folders: str) -> list[Path]:
        return [path for folder in folders for path in sorted(self.folder.glob(f"{folder}/*.onnx"))]

    def corpus(self) -> Results:
        return {path.stem: self.one_model(path) for path in self.models("corpus")}

    def devices(self) -> Results:
        return {path.stem: self.one_model(path) for path in self.models("devices")}

    def tiny(self) -> Path:
        path = self.folder / "tiny.onnx"
        onnx.save(onnx.load(HERE.parent / "examples/small-cnn.onnxtxt"), path)
        return path

    def warm(self) -> Results:
        results = {}
        for source in self.models("corpus", "devices"):
            command = [sys.executable, str(HERE / "warm.py"), str(self.tiny()), str(source), str(self.out)]
            printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            results[source.stem] = json.loads(printed.splitlines()[-1])
            print(f"{source.stem}: {results[source.stem]}", flush=True)
        return results

    def verdict(self, tool: str, source: Path) -> Results | None:
        """None for a peer that fails on the model."""
        empty(self.out)
        done = subprocess.run(self.command(tool, source), check=tool == "graft", capture_output=True)
        return None if done.returncode else judge(source, self.target)

    def nodes(self) -> Results:
        """Of the models on which the tools are not timed."""
        sources = self.models("exports", "published")
        return {source.stem: {tool: self.verdict(tool, source) for tool in ("graft", *PEERS)} for source in sources}

    def inference(self) -> Results:
        results = {}
        for source in self.models("corpus", "exports", "published"):
            empty(self.out)
            subprocess.run(self.command("graft", source), check=True, capture_output=True)
            ratios = judge(source, self.target, "latency.py")
            results[source.stem] = judge(source, self.target) | {"ratios": ratios}
            print(f"{source.stem}: {ratios}", flush=True)
        return results

    def stress(self) -> Results:
        return {
            kind: interleave({path.stem: self.command("graft", path) for path in paths}, self.out, ROUNDS)
            for kind, paths in stress.build(self.folder / "stress").items()
        }

    def start(self) -> Results:
        tiny = self.tiny()
        onnxslim = [str(Path(sys.executable).with_name("onnxslim")), str(tiny), str(self.target)]
        seconds: dict[str, list[float]] = {"graft": [], "onnxslim": []}
        for _ in range(ROUNDS):
            for tool, command in [("onnxslim", onnxslim), *20 * [("graft", self.command("graft", tiny))]]:
                empty(self.out)
                seconds[tool].append(clock(command)["wall"])
        return {tool: statistics.median(runs) for tool, runs in seconds.items()}

    def verify(self) -> Results:
        results = {}
        for name in ("resnet50", "bert"):
            plain = self.command("graft", self.folder / f"corpus/{name}.onnx")
            results[name] = interleave({"plain": plain, "verified": [*plain, "--verify"]}, self.out, ROUNDS)
        return results

    def python(self) -> Results:
        """The example's Conv + BatchNormalization, by the command of the Python package, against onnxscript's rule."""
        source = self.folder / "corpus/resnet50.onnx"
        own = [str(Path(sys.executable).with_name("graft")), *self.command("graft", source)[1:]]
        commands = {
            "graft": [*own, f"--plugin-path={HERE.parent}/examples/python", "--passes=conv-batch-norm"],
            "onnxscript": self.command(RULE, source),
        }
        verdicts = {}
        for tool, command in commands.items():
            empty(self.out)
            measure(command)
            verdicts[tool] = judge(source, self.target)
        return {tool: verdicts[tool] | each for tool, each in interleave(commands, self.out, ROUNDS).items()}

    def large(self) -> Results:
        data, models = large.build(self.folder / "large")
        commands = {"cp": self.command("cp", data)} | {name: self.command("graft", at) for name, at in models.items()}
        results = interleave(commands, self.out, 3) | {"bytes": data.stat().st_size}
        empty(data.parent)
        return results

    def quantizer(self, tool: str, source: Path) -> list[str]:
        name, *options = tool.split()
        if name != "graft":
            return [sys.executable, QUANTIZER_SCRIPT, name, str(source), str(self.target)]
        options = [f"--data={source.with_suffix('.calibration')}" if word == "--data" else word for word in options]
        library = distribution("onnxruntime").locate_file("onnxruntime/capi")
        return ["env", f"GRAFT_ONNXRUNTIME={library}", *self.command("graft", source), "-p", *options]

    def score(self, tool: str, source: Path) -> Results:
        """Empty for a peer that fails on the model, and without an error for one whose result does not run."""
        empty(self.out)
        figures: Results = {}
        try:
            figures |= measure(self.quantizer(tool, source))
            figures |= judge(source, self.target, "quantized.py")
        except RuntimeError as failure:
            if tool.startswith("graft"):
                raise
            print(failure, flush=True)
        print(f"{source.stem}, {tool}: {figures}", flush=True)
        return figures

    def quantized(self) -> Results:
        scores = {
            name: {tool: self.score(tool, self.folder / f"pretrained/{name}.onnx") for tool in tools}
            for name, tools in QUANTIZERS.items()
        }
        data, models = large.build(self.folder / "large")
        commands = {name: self.quantizer(f"graft weights-int4 {VNNI}", path) for name, path in models.items()}
        llama = interleave(commands, self.out, 0) | {"bytes": data.stat().st_size}
        empty(data.parent)
        return {"scores": scores, "large": llama, "setting": self.setting(("onnx", "onnxruntime", "nncf"))}

    def setting(self, packages: tuple[str, ...] = ("onnx", *PEERS, "openvino")) -> Results:
        (processor, *_) = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
        return {
            "processor": processor,
            "cores": len(os.sched_getaffinity(0)),
            "memory": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
            "system": platform.freedesktop_os_release()["PRETTY_NAME"],
            "graft": subprocess.check_output([self.graft, "--version"], text=True).strip(),
            "packages": {name: version(name) for name in packages},
        }


PARTS: dict[str, Callable[[Race], Results]] = {
    part.__name__: part
    for part in (
        Race.setting,
        Race.corpus,
        Race.devices,
        Race.warm,
        Race.nodes,
        Race.inference,
        Race.stress,
        Race.start,
        Race.verify,
        Race.python,
        Race.large,
        Race.quantized,
    )
}

if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(PARTS):
        raise SystemExit(f"{__doc__}\nPART: {', '.join(PARTS)}")
    race = Race(sys.argv[1], Path(sys.argv[2]))
    for name in sys.argv[3:] or PARTS:
        print(f"== {name}", flush=True)
        (race.folder / f"{name}.json").write_text(json.dumps(PARTS[name](race), indent=1))
