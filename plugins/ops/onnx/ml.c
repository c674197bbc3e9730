/* The ops of ai.onnx.ml: classical models and their preprocessing. They have inference, but no kernels. Where the
 * specification leaves a shape open, it is ONNX Runtime's; where the two disagree, it is unknown. */
#include "plugins/ops/onnx/onnx.h"

/* The number of items in a list attribute, or in the tensor that an attribute holds. */
static int64_t length_of(graft_call *call, const char *name)
{
    const graft_attr *attr = graft_node_attr(graft_call_node(call), name);
    const graft_tensor *tensor = graft_attr_tensor(attr, 0);
    return tensor ? graft_tensor_count(tensor) : graft_attr_count(attr);
}

/* A count that attributes give, where 0 means that they do not. */
static graft_dim stated(int64_t count)
{
    return count > 0 ? graft_dim_of(count) : graft_dim_unknown();
}

/* The number of samples in a matrix of features. A vector is one sample. */
static graft_dim samples(graft_call *call)
{
    int rank = kit_input_rank(call, 0);
    if (rank == 1)
        return graft_dim_of(1);
    return rank == 2 ? kit_input_dim(call, 0, 0) : graft_dim_unknown();
}

/* Preprocessing */

static void infer_feature_extractor(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (rank < 2) /* ONNX Runtime makes a row of a vector */
        return;
    dims[rank - 1] = graft_value_count(kit_input(call, 1));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank, dims);
}

static void infer_cast_map(graft_call *call)
{
    static const graft_dtype dtypes[] = {GRAFT_FLOAT32, GRAFT_STRING, GRAFT_INT64};
    graft_dtype dtype = dtypes[kit_chosen_attribute(call, "cast_to", "TO_FLOAT|TO_STRING|TO_INT64")];
    bool is_sparse = kit_chosen_attribute(call, "map_form", "DENSE|SPARSE");
    int64_t length = is_sparse ? graft_node_int(graft_call_node(call), "max_map") : 0;
    graft_call_set_shape(call, 0, dtype, KIT_DIMS(graft_dim_of(1), stated(length)));
}

/* Strings become integers, and integers strings. */
static void infer_category_mapper(graft_call *call)
{
    graft_dtype from = graft_value_dtype(kit_input(call, 0));
    graft_dtype to = from == GRAFT_STRING ? GRAFT_INT64 : GRAFT_STRING;
    kit_set_shape_like(call, 0, from ? to : GRAFT_UNTYPED, kit_input(call, 0));
}

static void infer_dict_vectorizer(graft_call *call)
{
    graft_dtype dtype = graft_type_dtype(graft_type_element(graft_value_type(kit_input(call, 0))));
    int64_t words = length_of(call, "int64_vocabulary") + length_of(call, "string_vocabulary");
    graft_call_set_shape(call, 0, dtype, KIT_DIMS(graft_dim_of(1), stated(words)));
}

static void infer_feature_vectorizer(graft_call *call)
{
    graft_ints widths = graft_node_ints(graft_call_node(call), "inputdimensions");
    graft_dim total = widths.count ? graft_dim_of(0) : graft_dim_unknown();
    for (int64_t i = 0; i < widths.count; i++)
        total = graft_dim_add(total, stated(widths.items[i]));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, KIT_DIMS(samples(call), total));
}

static graft_dtype encoded_dtype(const graft_node *node)
{
    if (graft_node_has(node, "values_tensor"))
        return graft_tensor_dtype(graft_attr_tensor(graft_node_attr(node, "values_tensor"), 0));
    if (graft_node_has(node, "values_strings"))
        return GRAFT_STRING;
    if (graft_node_has(node, "values_int64s"))
        return GRAFT_INT64;
    return graft_node_has(node, "values_floats") ? GRAFT_FLOAT32 : GRAFT_UNTYPED;
}

static void infer_label_encoder(graft_call *call)
{
    if (graft_node_version(graft_call_node(call)) == 1)
        infer_category_mapper(call);
    else
        kit_set_shape_like(call, 0, encoded_dtype(graft_call_node(call)), kit_input(call, 0));
}

static void infer_one_hot_encoder(graft_call *call)
{
    graft_dim dims[GRAFT_MAX_RANK + 1];
    int rank = kit_copy_input_dims(call, 0, dims);
    if (rank < 0)
        return;
    dims[rank] = stated(length_of(call, "cats_int64s") + length_of(call, "cats_strings"));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, rank + 1, dims);
}

/* Models */

static graft_dtype label_dtype(graft_call *call)
{
    return length_of(call, "classlabels_strings") ? GRAFT_STRING : GRAFT_INT64;
}

static void set_labels_and_scores(graft_call *call, graft_dim scores)
{
    graft_call_set_shape(call, 0, label_dtype(call), KIT_DIMS(samples(call)));
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, KIT_DIMS(samples(call), scores));
}

/* One intercept may serve two classes. */
static void infer_linear_classifier(graft_call *call)
{
    int64_t classes = length_of(call, "classlabels_ints") + length_of(call, "classlabels_strings");
    int64_t intercepts = length_of(call, "intercepts");
    bool scores_each_class = intercepts == classes || (intercepts == 1 && classes == 2);
    set_labels_and_scores(call, scores_each_class ? stated(classes) : graft_dim_unknown());
}

/* The scores are for classes, or for pairs of them. */
static void infer_svm_classifier(graft_call *call)
{
    set_labels_and_scores(call, graft_dim_unknown());
}

static void infer_tree_classifier(graft_call *call)
{
    set_labels_and_scores(call, stated(length_of(call, "classlabels_int64s") + length_of(call, "classlabels_strings")));
}

/* The op's data names the attribute that counts the targets. Without one there is one target. */
static void infer_regressor(graft_call *call)
{
    const char *name = graft_call_data(call);
    int64_t targets = name ? graft_node_int(graft_call_node(call), name) : 1;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, KIT_DIMS(samples(call), stated(targets)));
}

static void infer_zip_map(graft_call *call)
{
    const graft_model *model = graft_call_model(call);
    const graft_type *score = graft_type_tensor(model, GRAFT_FLOAT32, 0, NULL);
    const graft_type *scores = graft_type_container(model, GRAFT_KIND_MAP, label_dtype(call), score);
    graft_call_set_type(call, 0, graft_type_container(model, GRAFT_KIND_SEQUENCE, GRAFT_UNTYPED, scores));
}

/* Each sample meets each coefficient once. */
static graft_dim count_linear(graft_call *call)
{
    return graft_dim_mul(samples(call), graft_dim_of(length_of(call, "coefficients")));
}

static graft_dim count_svm(graft_call *call)
{
    graft_dim kernels = graft_dim_mul(samples(call), graft_dim_of(length_of(call, "support_vectors")));
    return graft_dim_add(kernels, count_linear(call));
}

#define ML_OP(type, flags, ...) KIT_OP(#type, ML_SIGNATURE_##type, flags, __VA_ARGS__)

// clang-format off
DOMAIN_FAMILY(ml, "ai.onnx.ml", NEWEST_ML_OPSET,
    ML_OP(ArrayFeatureExtractor,  KEEPS_TIES,         infer_feature_extractor),
    ML_OP(Binarizer,              GRAFT_OP_THRESHOLD, kit_infer_like_input),
    ML_OP(CastMap,                0,                  infer_cast_map),
    ML_OP(CategoryMapper,         0,                  infer_category_mapper),
    ML_OP(DictVectorizer,         0,                  infer_dict_vectorizer),
    ML_OP(FeatureVectorizer,      KEEPS_TIES,         infer_feature_vectorizer),
    ML_OP(Imputer,                GRAFT_OP_THRESHOLD, kit_infer_like_input),
    ML_OP(LabelEncoder,           GRAFT_OP_STEP,      infer_label_encoder),
    ML_OP(LinearClassifier,       0,                  infer_linear_classifier, .count_multiply_adds = count_linear),
    ML_OP(LinearRegressor,        0,                  infer_regressor, .data = "targets",
          .count_multiply_adds = count_linear),
    ML_OP(Normalizer,             KEEPS_TIES,         kit_infer_like_input),
    ML_OP(OneHotEncoder,          GRAFT_OP_STEP,      infer_one_hot_encoder),
    ML_OP(SVMClassifier,          0,                  infer_svm_classifier, .count_multiply_adds = count_svm),
    ML_OP(SVMRegressor,           0,                  infer_regressor, .count_multiply_adds = count_svm),
    ML_OP(Scaler,                 KEEPS_TIES,         kit_infer_like_input),
    ML_OP(TreeEnsemble,           GRAFT_OP_THRESHOLD, infer_regressor, .data = "n_targets"),
    ML_OP(TreeEnsembleClassifier, GRAFT_OP_THRESHOLD, infer_tree_classifier),
    ML_OP(TreeEnsembleRegressor,  GRAFT_OP_THRESHOLD, infer_regressor, .data = "n_targets"),
    ML_OP(ZipMap,                 0,                  infer_zip_map));
// clang-format on
