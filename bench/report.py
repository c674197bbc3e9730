"""Write the figures that race.py left in FOLDER into docs/benchmarks.md and its chart: report.py FOLDER [PART...]

A table stays as it is if FOLDER lacks its figures, or if PARTs are named and it draws on none of them.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

import exports
import published

DOCS = Path(__file__).parent.parent / "docs"
PEERS = {
    "onnxsim": "onnxsim",
    "onnxslim": "OnnxSlim",
    "onnxscript": "onnxscript",
    "onnxoptimizer": "onnxoptimizer",
    "onnxruntime": "ONNX Runtime",
}
RUNTIMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
QUANTIZERS = {
    "ort-dynamic": "ONNX Runtime, dynamic",
    "ort-static": "ONNX Runtime, static",
    "ort-static-tuned": "ONNX Runtime, static, tuned",
    "ort-static-percentile": "ONNX Runtime, static, tuned, percentiles",
    "ort-int8-weights": "ONNX Runtime, 8-bit weights",
    "ort-int4": "ONNX Runtime, 4-bit weights",
    "nncf-static": "NNCF, static",
    "nncf-int4": "NNCF, 4-bit weights, with data",
}
STRESS = {
    "mixed": "A third of the nodes rewritten",
    "chain": "One chain",
    "fan-out": "Users of one value",
    "weights": "Weights of one shape",
    "bodies": "Bodies",
}
Results = dict[str, Any]


@dataclass
class Model:
    name: str
    tools: Results

    def __post_init__(self) -> None:
        self.graft = self.tools["graft"]
        self.megabytes = self.graft["bytes"][0] / 1e6
        self.fastest = min(PEERS, key=lambda peer: self.tools[peer]["work"])
        self.peer_seconds = self.tools[self.fastest]["work"]
        self.peer_memory = min(self.tools[peer]["megabytes"] for peer in PEERS)
        self.speedup = self.peer_seconds / self.graft["work"]
        self.over_onnxruntime = self.tools["onnxruntime"]["work"] / self.graft["work"]
        self.over_cp = self.graft["work"] / self.tools["cp"]["work"]


def table(head: list[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{int(seconds < 0.01)}f}"


def nodes_left(tools: Results, tool: str) -> int:
    """A peer that fails leaves the original."""
    return int(tools[tool]["nodes"][1] if tools[tool] else tools["graft"]["nodes"][0])


def nodes_table(models: Results) -> str:
    def cell(result: Results | None) -> str:
        if result is None:
            return "fails"
        return f"{result['nodes'][1]:,}" + (r"\*" if result["faults"] else "")

    tools = [*PEERS, "graft"]
    rows = [[name, f"{m['graft']['nodes'][0]:,}", *(cell(m[tool]) for tool in tools)] for name, m in models.items()]
    totals = [sum(m["graft"]["nodes"][0] for m in models.values())]
    totals += [sum(nodes_left(m, tool) for m in models.values()) for tool in tools]
    return table(["Model", "Original", *PEERS.values(), "graft"], [*rows, ["**Total**", *(f"{n:,}" for n in totals)]])


def nodes_rows(models: Results) -> list[list[str]]:
    own = [nodes_left(tools, "graft") for tools in models.values()]
    best = [min(nodes_left(tools, peer) for peer in PEERS) for tools in models.values()]
    faulty = sum(bool(tools["graft"]["faults"]) for tools in models.values())
    larger = sum(ours > theirs for ours, theirs in zip(own, best, strict=True))
    return [
        ["Models on which the judge finds a fault in graft's result", f"{faulty} of {len(models)}"],
        ["Models on which graft leaves more nodes than some peer", f"{larger} of {len(models)}"],
        ["graft's nodes as a share of the best peer's for each model, in total", f"{sum(own) / sum(best):.2f}"],
    ]


def speed_table(models: list[Model]) -> str:
    head = ["Model", "MB", "`cp`, ms", "graft, ms", "Over `cp`", "Fastest peer, ms", "Times faster"]
    rows = (
        [
            m.name,
            f"{m.megabytes:.{int(m.megabytes < 1)}f}",
            ms(m.tools["cp"]["work"]),
            ms(m.graft["work"]),
            f"{m.over_cp:.1f}",
            f"{ms(m.peer_seconds)} ({PEERS[m.fastest]})",
            f"{m.speedup:.1f}",
            f"{m.graft['megabytes']:.0f}",
            f"{m.peer_memory:,.0f}",
        ]
        for m in models
    )
    return table([*head, "graft, MB", "Leanest peer, MB"], rows)


def warm_rival(seconds: Results) -> str:
    return min(seconds.keys() & PEERS.keys(), key=seconds.__getitem__)


def warm_speedup(seconds: Results) -> float:
    return float(seconds[warm_rival(seconds)] / seconds["graft"])


def warm_table(warm: Results) -> str:
    rows = (
        [name, ms(own["graft"]), f"{ms(own[rival])} ({PEERS[rival]})", f"{warm_speedup(own):.1f}"]
        for name, own in warm.items()
        for rival in [warm_rival(own)]
    )
    return table(["Model", "`graft.run`, ms", "Fastest peer, ms", "Times faster"], rows)


def inference_table(inference: Results) -> str:
    def row(name: str, result: Results) -> list[str]:
        source = exports.MODELS.get(name) or published.MODELS.get(name)
        exporter = source.exporter if source else "The corpus"
        before, after = result["nodes"]
        ratios = (result["ratios"][runtime] for runtime in RUNTIMES)
        cells = ["does not run" if ratio is None else f"{ratio:.2f}" for ratio in ratios]
        return [name, exporter, f"{before:,}", f"{after:,}" + (r"\*" if result["faults"] else ""), *cells]

    head = ["Model", "From", "Nodes before", "After", *(f"Time in {name}" for name in RUNTIMES.values())]
    return table(head, (row(name, result) for name, result in inference.items()))


def inference_row(inference: Results, runtime: str) -> list[str]:
    ratios = [result["ratios"][runtime] for result in inference.values() if result["ratios"][runtime] is not None]
    label = f"Inference time in {RUNTIMES[runtime]} as a share of the original's, on {len(ratios)} models"
    return [label, f"{geometric_mean(ratios):.2f} in the geometric mean, and at most {max(ratios):.2f}"]


def growth(sizes: Results, figure: str) -> float:
    small, large = sizes.values()
    return float(large[figure] / small[figure])


def stress_table(stress: Results) -> str:
    def row(kind: str) -> list[str]:
        name, large = list(stress[kind].items())[1]
        figures = [f"{int(name.rpartition('-')[2]):,}", f"{large['work']:.2f}", f"{large['megabytes']:.0f}"]
        return [STRESS[kind], *figures, *(f"{growth(stress[kind], key):.1f}" for key in ("work", "megabytes"))]

    return table(["Graph", "Size", "Seconds", "MB", "Growth in time", "Growth in memory"], map(row, STRESS))


def large_table(large: Results) -> str:
    names = {"cp": "`cp`", "plain": "graft, weights unchanged", "transposed": "graft, every matrix transposed"}
    rows = (
        [label, *(f"{x:.2f}" for x in (large[name]["work"], large[name]["work"] / large["cp"]["work"])), f"{mb:.0f}"]
        for name, label in names.items()
        for mb in [large[name]["megabytes"]]
    )
    return table([f"{large['bytes'] / 1e9:.1f} GB of weights", "Seconds", "Over `cp`", "MB"], rows)


def python_table(tools: Results) -> str:
    rows = (
        [label, nodes_left(tools, tool), ms(own["wall"]), ms(own["work"]), f"{own['megabytes']:.0f}"]
        for tool, label in (("graft", "graft, the pass in Python"), ("onnxscript", "onnxscript's rule"))
        for own in [tools[tool]]
    )
    return table(["resnet50", "Nodes left", "Whole process, ms", "Counted, ms", "MB"], rows)


def quantized_table(scores: Results) -> str:
    def row(model: str, tool: str, result: Results) -> list[str]:
        label = QUANTIZERS.get(tool) or f"graft `{tool.removeprefix('graft ')}`"
        if "error" not in result:
            return [model, label, "its result does not run" if result else "fails", *4 * [""]]
        quality = [f"{result['error']:.3g}", f"{result['speed']:.2f}", f"{result['bytes'] / 1e6:.1f}"]
        return [model, label, *quality, f"{result['cpu']:.2f}", f"{result['megabytes']:,.0f}"]

    rows = (row(model, tool, result) for model, tools in scores.items() for tool, result in tools.items())
    return table(["Model", "Tool", "Error", "Speed over float", "MB", "CPU seconds", "Peak MB"], rows)


def quantized_large_table(large: Results) -> str:
    rows = (
        [label, f"{large[name]['wall']:.1f}", f"{large[name]['cpu']:.1f}", f"{large[name]['megabytes']:,.0f}"]
        for name, label in {"plain": "As `MatMul` reads them", "transposed": "Every matrix transposed"}.items()
    )
    return table([f"{large['bytes'] / 1e9:.1f} GB of weights", "Seconds", "CPU seconds", "Peak MB"], rows)


def spread(ratios: dict[str, float], worst: Callable[..., str]) -> str:
    name, bound = worst(ratios, key=ratios.__getitem__), "at least" if worst is min else "at most"
    return f"{geometric_mean(ratios.values()):.2f} in the geometric mean, and {bound} {ratios[name]:.2f} ({name})"


def quality_table(results: Results) -> str:
    rows = [
        *nodes_rows(results["corpus"] | results["nodes"]),
        *(inference_row(results["inference"], runtime) for runtime in RUNTIMES),
    ]
    return table(["Results", "Figure"], rows)


def summary_table(corpus: list[Model], devices: list[Model], results: Results) -> str:
    models, start = corpus + devices, results["start"]
    over_3, over_20 = ([m for m in models if m.megabytes > least] for least in (3, 20))
    faulty = sum(bool(m.graft["faults"]) for m in devices)
    rows = [
        [
            f"Times faster than ONNX Runtime's optimiser, on the {len(devices)} models for devices",
            spread({m.name: m.over_onnxruntime for m in devices}, min),
        ],
        [f"The same on all {len(over_3)} models over 3 MB", spread({m.name: m.over_onnxruntime for m in over_3}, min)],
        [
            f"`graft.run` in a warm process, times faster than the fastest peer, on all {len(results['warm'])} models",
            spread({name: warm_speedup(seconds) for name, seconds in results["warm"].items()}, min),
        ],
        [
            f"Time as a multiple of `cp`'s, on the {len(over_20)} models over 20 MB",
            spread({m.name: m.over_cp for m in over_20}, max),
        ],
        [
            "Memory as a share of the leanest peer's",
            spread({m.name: m.graft["megabytes"] / m.peer_memory for m in models}, max),
        ],
        ["Models for devices on which the judge finds a fault in graft's result", f"{faulty} of {len(devices)}"],
        [
            "The whole command on a tiny model",
            f"{ms(start['graft'])} ms, {start['onnxslim'] / start['graft']:.0f} times faster than OnnxSlim's",
        ],
    ]
    for name, runs in results["verify"].items():
        seconds, plain = runs["verified"]["work"], runs["plain"]["work"]
        rows.append([f"`--verify` on {name}", f"{seconds:.2f} s, {seconds / plain:.1f} times a plain run"])
    return table(["Speed", "Figure"], rows)


def setting_text(setting: Results) -> str:
    names = PEERS | RUNTIMES | {"nncf": "NNCF"}
    packages = ", ".join(f"{names.get(name, name)} {version}" for name, version in setting["packages"].items())
    machine = f"{setting['cores']} cores of {setting['processor']}, {setting['memory'] / 2**30:.0f} GiB"
    return f"- Machine: {machine}, {setting['system']}.\n- Versions: {setting['graft']}, {packages}."


def draw_chart(models: list[Model], path: Path) -> None:
    models = sorted(models, key=lambda m: m.megabytes)
    names = [f"{m.name} ({m.megabytes:.3g} MB)" for m in models]
    figure = Figure(figsize=(10, 7), layout="constrained")
    time, memory = figure.subplots(1, 2, sharey=True)
    time.plot([1000 * m.tools["cp"]["work"] for m in models], names, "|", color="0.3", markersize=10, label="cp")
    time.plot([1000 * m.graft["work"] for m in models], names, "o", color="#0072b2", label="graft")
    time.plot([1000 * m.peer_seconds for m in models], names, "s", color="#e69f00", label="best peer")
    memory.plot([m.graft["megabytes"] for m in models], names, "o", color="#0072b2")
    memory.plot([m.peer_memory for m in models], names, "s", color="#e69f00")
    for axes, label in ((time, "Time, ms"), (memory, "Peak memory, MB")):
        axes.set(xscale="log", xlabel=label)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(color="0.9")
    time.legend(loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "graft"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(folder: Path, named: list[str]) -> None:
    results = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    corpus, devices = ([Model(*each) for each in results.get(part, {}).items()] for part in ("corpus", "devices"))

    def is_due(*parts: str) -> bool:
        return set(parts) <= set(results) and bool(set(parts) & set(named or results))

    # For each mark of the page: the part that it shows, and how.
    writers: dict[str, tuple[str, Callable[[Results], str]]] = {
        "speed": ("corpus", lambda _: speed_table(corpus)),
        "devices": ("devices", lambda _: speed_table(devices)),
        "warm": ("warm", warm_table),
        "nodes": ("corpus", nodes_table),
        "other_nodes": ("nodes", nodes_table),
        "inference": ("inference", inference_table),
        "stress": ("stress", stress_table),
        "python": ("python", python_table),
        "large": ("large", large_table),
        "setting": ("setting", setting_text),
        "quantized": ("quantized", lambda part: quantized_table(part["scores"])),
        "quantized_large": ("quantized", lambda part: quantized_large_table(part["large"])),
        "quantized_setting": ("quantized", lambda part: setting_text(part["setting"])),
    }
    texts = {mark: write(results[part]) for mark, (part, write) in writers.items() if is_due(part)}
    if is_due("corpus", "nodes", "inference"):
        texts["quality"] = quality_table(results)
    if is_due("corpus", "devices", "warm", "start", "verify"):
        texts["summary"] = summary_table(corpus, devices, results)
        print(texts["summary"])
    page = DOCS / "benchmarks.md"
    marked = re.compile(r"(<!-- (\w+) -->\n)(.*?)\n?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda at: f"{at[1]}{texts.get(at[2], at[3])}\n{at[4]}", page.read_text()))
    if is_due("corpus", "devices"):
        draw_chart(corpus + devices, DOCS / "benchmarks.svg")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
