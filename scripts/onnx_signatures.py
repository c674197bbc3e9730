#!/usr/bin/env python3
"""Prints plugins/ops/onnx/signatures.inc: the installed onnx package's schemas, in the grammar of graft/op.h."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from onnx import AttributeProto, defs, helper

OPTION = defs.OpSchema.FormalParameterOption

OLDEST_OPSET = 7

# Attributes that a later version reads under another name.
RENAMED = {
    ("Pad", "value"): "constant_value",
    ("Scan", "directions"): "scan_input_directions",
    ("TopK", "k"): "K",
}
RENAMED_INPUTS = {("BatchNormalization", "mean"): "input_mean", ("BatchNormalization", "var"): "input_var"}

# How the versions that lack an attribute behave, where that is not its first default.
IMPLIED = {
    "BatchNormalization": {"spatial": "int == 1"},
    "Dropout": {"training_mode": "int == 0"},
    "Resize": {"coordinate_transformation_mode": 'string == "asymmetric"', "nearest_mode": 'string == "floor"'},
    "RoiAlign": {"coordinate_transformation_mode": 'string == "output_half_pixel"'},
    "Upsample": {"coordinate_transformation_mode": 'string == "asymmetric"', "nearest_mode": 'string == "floor"'},
}

# The schemas give these in prose only.
INPUT_DEFAULTS = {
    ("DFT", "axis"): "-2",
    ("Dropout", "ratio"): "0.5",
    ("Dropout", "training_mode"): "0",
    ("Pad", "constant_value"): "0",
    ("Trilu", "k"): "0",
}

# A schema marked deprecated ends its op, but for this one, which exporters did write.
DEPRECATED_BUT_USED = {("GroupNormalization", 18)}

KINDS = {"SPARSE_TENSOR": "sparse", "TYPE_PROTO": "type", "TYPE_PROTOS": "types"}

# Macros that keep the lists of types short.
WRAPPERS = {"TENSOR": "{}", "SEQ": "seq({})", "OPT": "optional({})", "OPT_SEQ": "optional(seq({}))"}
GROUPS = {
    "FLOATS": "float16 float double",
    "SIGNED": "int8 int16 int32 int64",
    "UNSIGNED": "uint8 uint16 uint32 uint64",
    "FLOAT8S": "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz",
    "NUMBERS": "FLOATS SIGNED UNSIGNED",
    "CLASSIC": "NUMBERS bool string complex64 complex128",
    "IR10": "CLASSIC bfloat16 FLOAT8S int4 uint4",
    "IR13": "IR10 float4e2m1 float8e8m0 int2 uint2",
}


def members(name: str) -> set[str]:
    return {leaf for part in GROUPS[name].split() for leaf in members(part)} if name in GROUPS else {name}


def bare(type_text: str) -> str:
    return re.sub(r"map\([^()]*\)", "map", re.sub(r"tensor\((\w+)\)", r"\1", type_text))


def type_set(allowed: Sequence[str]) -> str:
    """Macro calls stand between backticks."""
    left = {bare(text) for text in allowed}
    parts = []
    for wrapper, form in WRAPPERS.items():
        for group in reversed(GROUPS):
            covered = {form.format(member) for member in members(group)}
            if covered <= left:
                left -= covered
                parts.append(f"`OF_{group}(AS_{wrapper})`")
    return "|".join(parts + sorted(left))


def operand(op: str, formal: defs.OpSchema.FormalParameter, is_input: bool) -> str:
    name = RENAMED_INPUTS.get((op, formal.name), formal.name) if is_input else formal.name
    mark = {OPTION.Single: "", OPTION.Optional: "?", OPTION.Variadic: "..."}[formal.option]
    default = INPUT_DEFAULTS.get((op, name)) if is_input else None
    text = f"{name}{mark}: {'' if formal.is_homogeneous else '~'}{bare(formal.type_str)}"
    return f"{text} = {default}" if default else text


def attribute(op: str, formal: defs.OpSchema.Attribute) -> str:
    name = f"{formal.name} as {RENAMED[op, formal.name]}" if (op, formal.name) in RENAMED else formal.name
    type_name = AttributeProto.AttributeType.Name(int(formal.type))  # type: ignore[call-overload]
    kind = KINDS.get(type_name, type_name.lower())
    if formal.default_value.type:
        return f"{name}: {kind} = {json.dumps(helper.get_attribute_value(formal.default_value), default=bytes.decode)}"
    return f"{name}{'' if formal.required else '?'}: {kind}"


def version_line(schema: defs.OpSchema) -> str:
    op = schema.name
    if schema.deprecated and (op, schema.since_version) not in DEPRECATED_BUT_USED:
        return f"{schema.since_version} removed"
    present = {*schema.attributes, *(formal.name for formal in schema.inputs)}
    attributes = [attribute(op, formal) for _, formal in sorted(schema.attributes.items())]
    attributes += [f"{name}: {text}" for name, text in IMPLIED.get(op, {}).items() if name not in present]
    parts = [
        f"{schema.since_version} ({', '.join(operand(op, formal, True) for formal in schema.inputs)})",
        f"<{', '.join(attributes)}>" if attributes else "",
        f"-> ({', '.join(operand(op, formal, False) for formal in schema.outputs)})",
        ", ".join(f"{each.type_param_str} = {type_set(each.allowed_type_strs)}" for each in schema.type_constraints),
    ]
    return " ".join(part for part in parts if part)


def c_literal(line: str) -> str:
    pieces = line.split("`")
    return " ".join(piece if index % 2 else json.dumps(piece) for index, piece in enumerate(pieces) if piece)


def schemas_in_force(domain: str) -> dict[str, list[defs.OpSchema]]:
    history: dict[str, list[defs.OpSchema]] = defaultdict(list)
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda each: (each.name, each.since_version)):
        if schema.domain == domain:
            if domain == "" and schema.since_version <= OLDEST_OPSET:
                history[schema.name].clear()
            history[schema.name].append(schema)
    return history


def print_signatures(domain: str, prefix: str) -> None:
    for op, schemas in schemas_in_force(domain).items():
        lines = [version_line(schema) for schema in schemas]
        literals = [c_literal(line + "\n") for line in lines[:-1]] + [c_literal(lines[-1])]
        print(f"#define {prefix}{op}", " \\\n    ".join(literals))


def main() -> None:
    print("/* Generated by scripts/onnx_signatures.py. Do not edit. */")
    print(f"#define NEWEST_ONNX_OPSET {defs.onnx_opset_version()}\n")
    for wrapper, form in WRAPPERS.items():
        print(f"#define AS_{wrapper}(type) {c_literal(form.format('`#type`'))}")
    for group, parts in GROUPS.items():
        calls = [f"OF_{part}(AS)" if part in GROUPS else f"AS({part})" for part in parts.split()]
        print(f"#define OF_{group}(AS)", ' "|" '.join(calls))
    print()
    print_signatures("", "SIGNATURE_")
    print(f"\n#define NEWEST_ML_OPSET {defs.onnx_ml_opset_version()}")
    print_signatures(defs.ONNX_ML_DOMAIN, "ML_SIGNATURE_")


if __name__ == "__main__":
    main()
