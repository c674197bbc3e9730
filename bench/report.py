"""Write the figures that race.py left in FOLDER into docs/benchmarks.md and its chart: report.py FOLDER"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
PEERS = {
    "onnxsim": "onnxsim",
    "onnxslim": "OnnxSlim",
    "onnxscript": "onnxscript",
    "onnxoptimizer": "onnxoptimizer",
    "onnxruntime": "ONNX Runtime",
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
        self.over_cp = self.graft["work"] / self.tools["cp"]["work"]
        self.memory_allowed = 64 + 2 * self.graft["largest_changed"] / 1e6
        self.fewest_nodes = min(self.tools[peer]["nodes"][1] for peer in PEERS)


def table(head: list[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{int(seconds < 0.01)}f}"


def nodes_table(models: list[Model]) -> str:
    def cell(result: Results) -> str:
        return f"{result['nodes'][1]:,}" + (r"\*" if result["faults"] else "")

    tools = [*PEERS, "graft"]
    rows = [[m.name, f"{m.graft['nodes'][0]:,}", *(cell(m.tools[tool]) for tool in tools)] for m in models]
    totals = [sum(m.graft["nodes"][0] for m in models)]
    totals += [sum(m.tools[tool]["nodes"][1] for m in models) for tool in tools]
    return table(["Model", "Original", *PEERS.values(), "graft"], [*rows, ["**Total**", *(f"{n:,}" for n in totals)]])


def speed_table(models: list[Model]) -> str:
    head = ["Model", "MB", "`cp`, ms", "graft, ms", "Fastest peer, ms", "Times faster", "graft, MB", "Leanest peer, MB"]
    rows = (
        [
            m.name,
            f"{m.megabytes:.{int(m.megabytes < 1)}f}",
            ms(m.tools["cp"]["work"]),
            ms(m.graft["work"]),
            f"{ms(m.peer_seconds)} ({PEERS[m.fastest]})",
            f"{m.speedup:.1f}",
            f"{m.graft['megabytes']:.0f}",
            f"{m.peer_memory:,.0f}",
        ]
        for m in models
    )
    return table(head, rows)


def growth(sizes: Results, figure: str) -> float:
    small, large = sizes.values()
    return float(large[figure] / small[figure])


def stress_table(stress: Results) -> str:
    def row(kind: str) -> list[str]:
        name, large = list(stress[kind].items())[1]
        figures = [f"{int(name.rpartition('-')[2]):,}", f"{large['work']:.2f}", f"{large['megabytes']:.0f}"]
        return [STRESS[kind], *figures, *(f"{growth(stress[kind], key):.1f}" for key in ("work", "megabytes"))]

    return table(["Graph", "Size", "Seconds", "MB", "Time over a tenth the size", "Memory"], map(row, STRESS))


def large_table(large: Results) -> str:
    names = {"cp": "`cp`", "plain": "graft, weights unchanged", "transposed": "graft, every matrix transposed"}
    rows = (
        [label, *(f"{x:.2f}" for x in (large[name]["work"], large[name]["work"] / large["cp"]["work"])), f"{mb:.0f}"]
        for name, label in names.items()
        for mb in [large[name]["megabytes"]]
    )
    return table([f"{large['bytes'] / 1e9:.1f} GB of weights", "Seconds", "Over `cp`", "MB"], rows)


def targets_table(models: list[Model], results: Results) -> str:
    def at_least(what: str, target: float, figure: float, note: str = "") -> list[str]:
        return [what, f"≥ {target:g}", f"{figure:.3g}{note}", "yes" if figure >= target else "**no**"]

    def at_most(what: str, target: float, figure: float, note: str = "") -> list[str]:
        return [what, f"≤ {target:g}", f"{figure:.3g}{note}", "yes" if figure <= target else "**no**"]

    worst = min(models, key=lambda m: m.speedup)
    worst_slow = min((m for m in models if m.peer_seconds > 0.2), key=lambda m: m.speedup)
    fullest = max(models, key=lambda m: m.graft["megabytes"] / m.memory_allowed)
    start, stress = results["start"], results["stress"].values()
    rows = [
        at_most("Models on which the judge finds a fault", 0, sum(bool(m.graft["faults"]) for m in models)),
        at_most("Models with more nodes than a peer's", 0, sum(m.graft["nodes"][1] > m.fewest_nodes for m in models)),
        at_most(
            "Nodes over the best peer's for each model, in total",
            0.9,
            sum(m.graft["nodes"][1] for m in models) / sum(m.fewest_nodes for m in models),
        ),
        at_least("Times faster than the fastest peer, geometric mean", 5, geometric_mean(m.speedup for m in models)),
        at_least("The same, worst model", 1, worst.speedup, f" ({worst.name})"),
        at_least("The same, worst where the peer needs 200 ms", 3, worst_slow.speedup, f" ({worst_slow.name})"),
        at_most(
            "Time over `cp`, geometric mean of models over 50 MB",
            2.5,
            geometric_mean(m.over_cp for m in models if m.megabytes > 50),
        ),
        at_most(
            "Memory over the leanest peer's, geometric mean",
            0.1,
            geometric_mean(m.graft["megabytes"] / m.peer_memory for m in models),
        ),
        at_most(
            "Memory over 64 MB plus twice the largest changed tensor, worst model",
            1,
            fullest.graft["megabytes"] / fullest.memory_allowed,
            f" ({fullest.name})",
        ),
        at_most("Time for a graph ten times the size, worst kind", 12, max(growth(kind, "work") for kind in stress)),
        at_most("Memory, likewise", 12, max(growth(kind, "megabytes") for kind in stress)),
        at_least(
            "Times faster than OnnxSlim's command on a tiny model",
            40,
            start["onnxslim"] / start["graft"],
            f" ({ms(start['graft'])} ms)",
        ),
    ]
    for name, runs in results["verify"].items():
        ratio, note = runs["graft"]["work"] / runs["onnxslim"]["work"], f" ({runs['graft']['work']:.2f} s)"
        rows.append(at_most(f"`--verify` on {name} over OnnxSlim's plain run", 2, ratio, note))
    return table(["Measure", "Target", "Measured", "Met"], rows)


def setting_text(setting: Results) -> str:
    packages = ", ".join(f"{PEERS.get(name, name)} {version}" for name, version in setting["packages"].items())
    machine = f"{setting['cores']} cores of {setting['processor']}, {setting['memory'] / 2**30:.0f} GiB"
    return f"- Machine: {machine}, {setting['system']}.\n- Versions: {setting['graft']}, {packages}."


def draw_chart(models: list[Model], path: Path) -> None:
    models = sorted(models, key=lambda m: m.megabytes)
    names = [f"{m.name} ({m.megabytes:.3g} MB)" for m in models]
    figure = Figure(figsize=(10, 5), layout="constrained")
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


def main(folder: Path) -> None:
    results = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    models = [Model(name, tools) for name, tools in results["corpus"].items()]
    parts = {
        "targets": targets_table(models, results),
        "speed": speed_table(models),
        "nodes": nodes_table(models),
        "stress": stress_table(results["stress"]),
        "large": large_table(results["large"]),
        "setting": setting_text(results["setting"]),
    }
    page = DOCS / "benchmarks.md"
    marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda found: f"{found[1]}{parts[found[2]]}\n{found[3]}", page.read_text()))
    draw_chart(models, DOCS / "benchmarks.svg")
    print(parts["targets"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
