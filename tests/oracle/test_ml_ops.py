"""A cut after each op of ai.onnx.ml, in each version, declares what ONNX Runtime computes there."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest

from conftest import run_graft, session

FEATURES = np.arange(6, dtype=np.float32).reshape(3, 2)
INPUTS = {
    "float[3,2]": FEATURES,
    "float[2]": FEATURES[0],
    "double[3,2]": FEATURES.astype(np.float64),
    "int64[3,2]": FEATURES.astype(np.int64),
    "string[2]": np.array(["a", "b"], object),
    "map(int64, float)": {0: 1.0, 2: 3.0},
}
TREE = """nodes_treeids=[0,0,0], nodes_nodeids=[0,1,2], nodes_featureids=[0,0,0], nodes_values=[1.0,0.0,0.0],
    nodes_modes=["BRANCH_LEQ","LEAF","LEAF"], nodes_truenodeids=[1,0,0], nodes_falsenodeids=[2,0,0]"""
VOTES = TREE + ", class_treeids=[0,0], class_nodeids=[1,2], class_ids=[0,0], class_weights=[0.2,0.9]"
TARGETS = TREE + ", target_treeids=[0,0], target_nodeids=[1,2], target_ids=[0,1], target_weights=[0.2,0.9], n_targets=2"
ENSEMBLE = """n_targets=2, tree_roots=[0], nodes_featureids=[0], nodes_modes=uint8[1] {0}, nodes_splits=double[1] {1},
    nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[1], nodes_falseleafs=[1], leaf_targetids=[0,1],
    leaf_weights=double[2] {1,2}"""
SVM = """classlabels_ints=[0,1], coefficients=[1.0,-1.0], support_vectors=[0.0,1.0,2.0,3.0], vectors_per_class=[1,1],
    rho=[0.5], kernel_params=[1.0,0.0,3.0]"""
BINARY = 'classlabels_strings=["no","yes"], coefficients=[1.0,2.0], intercepts=[0.5]'
CASES = [
    (1, "float[3,2]", "i = Constant<value_ints=[1,1,0]>() a = ML.ArrayFeatureExtractor(x, i)"),
    (1, "float[3,2]", "a = ML.Binarizer(x)"),
    (1, "map(int64, float)", 'a = ML.CastMap<cast_to="TO_INT64", map_form="SPARSE", max_map=4>(x)'),
    (1, "map(int64, float)", "a = ML.CastMap(x)"),
    (1, "string[2]", 'a = ML.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x)'),
    (1, "map(int64, float)", "a = ML.DictVectorizer<int64_vocabulary=[0,1,2]>(x)"),
    (1, "int64[3,2]", "a = ML.FeatureVectorizer<inputdimensions=[2,3]>(x, x)"),
    (1, "float[2]", "a = ML.FeatureVectorizer<inputdimensions=[2]>(x)"),
    (1, "float[3,2]", "a = ML.Imputer<imputed_value_floats=[7.0]>(x)"),
    (1, "int64[3,2]", 'a = ML.LabelEncoder<classes_strings=["a"]>(x)'),
    (2, "string[2]", 'a = ML.LabelEncoder<keys_strings=["a"], values_floats=[1.0]>(x)'),
    (
        4,
        "string[2]",
        'a = ML.LabelEncoder<keys_strings=["a"], values_tensor=int16[1] {1}, default_tensor=int16[1] {0}>(x)',
    ),
    (1, "float[3,2]", f"a, b = ML.LinearClassifier<{BINARY}>(x)"),
    (1, "float[2]", f"a, b = ML.LinearClassifier<{BINARY}>(x)"),
    (1, "float[3,2]", "a = ML.LinearRegressor<coefficients=[1.0,2.0,3.0,4.0], targets=2>(x)"),
    (1, "int64[3,2]", "a = ML.Normalizer(x)"),
    (1, "int64[3,2]", "a = ML.OneHotEncoder<cats_int64s=[0,1,2,3]>(x)"),
    (1, "float[3,2]", f"a, b = ML.SVMClassifier<{SVM}>(x)"),
    (1, "float[3,2]", "a = ML.SVMRegressor<coefficients=[1.0,2.0], rho=[0.0], kernel_params=[1.0,0.0,3.0]>(x)"),
    (1, "double[3,2]", "a = ML.Scaler<offset=[1.0], scale=[2.0]>(x)"),
    (5, "double[3,2]", f"a = ML.TreeEnsemble<{ENSEMBLE}>(x)"),
    (1, "float[3,2]", f"a, b = ML.TreeEnsembleClassifier<{VOTES}, classlabels_int64s=[0,1]>(x)"),
    (3, "double[3,2]", f'a, b = ML.TreeEnsembleClassifier<{VOTES}, classlabels_strings=["a","b","c"]>(x)'),
    (1, "float[3,2]", f"a = ML.TreeEnsembleRegressor<{TARGETS}>(x)"),
    (3, "float[3,2]", f"a = ML.TreeEnsembleRegressor<{TARGETS}>(x)"),
]


def op_of(nodes):
    return nodes.split("ML.")[1].split("<")[0].split("(")[0]


def cut(folder, version, given, nodes, *flags):
    text = f"""<ir_version: 10, opset_import: ["" : 18, "ai.onnx.ml" : {version}]>
        g ({given} x) => (int64 y) {{ {nodes.replace("ML.", "ai.onnx.ml.")} y = Constant<value_int=0>() }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "in.onnx")
    names = ["a", "b"] if "a, b" in nodes else ["a"]
    run_graft("run", folder / "in.onnx", "-o", folder / "out.onnx", *(f"--outputs={name}" for name in names), *flags)
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    return onnx.load(folder / "out.onnx")


@pytest.mark.parametrize(("version", "given", "nodes"), CASES, ids=[f"{op_of(case[2])}-{case[0]}" for case in CASES])
def test_a_cut_declares_the_result(tmp_path, version, given, nodes):
    model = cut(tmp_path, version, given, nodes)
    for output, result in zip(model.graph.output, session(model).run(None, {"x": INPUTS[given]}), strict=True):
        declared = output.type.tensor_type
        assert onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type) == result.dtype
        extents = tuple(dim.dim_value for dim in declared.shape.dim)
        depends_on_more = op_of(nodes) == "SVMClassifier" or "CastMap(" in nodes
        assert extents == result.shape or (depends_on_more and extents == (result.shape[0], 0))


def test_a_cut_after_zipmap(tmp_path):
    model = cut(tmp_path, 1, "float[3,2]", 'a = ML.ZipMap<classlabels_strings=["p","q"]>(x)')
    assert session(model).run(None, {"x": FEATURES})[0][1] == {"p": 2, "q": 3}


def test_float16_leaves_a_tree_in_the_type_of_its_thresholds(tmp_path):
    nodes = f"a = ML.TreeEnsemble<{ENSEMBLE.replace('double', 'float')}>(x)"
    model = cut(tmp_path, 5, "float[3,2]", nodes, "--enable=float16")
    assert session(model).run(None, {"x": FEATURES})[0].tolist() == [[1, 0], [0, 2], [0, 2]]


def test_every_op_has_a_case():
    ops = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == "ai.onnx.ml"}
    assert ops <= {op_of(nodes) for _, _, nodes in CASES} | {"ZipMap"}
