/* The elements in which two sets of results differ. Of a large tensor a sample is read, which includes both ends. */
#ifndef GRAFT_CORE_COMPARE_H
#define GRAFT_CORE_COMPARE_H

#include <glib.h>
#include <graft/pass.h>

struct mismatch {
    guint leaf;
    int64_t index;
    double old, replacement;
    double error;      /* infinite if the replacement is not finite */
    double spreads[2]; /* by side: how far rounding has been seen to move the element */
};

/* A result, or a part of one that is a container. */
struct leaf {
    guint output;
    const graft_tensor *old, *replacement;
    int64_t compared; /* elements that could have differed */
    double magnitude; /* the largest of those */
};

struct comparison {
    GArray *leaves, *mismatches; /* the mismatches are in the order of their leaves */
    bool is_unreadable;          /* a lazy result could not be computed */
    int64_t most_blocks;         /* in the sample of a result */
    double strictness;
};

/* The tensors are lent for as long as the comparison lasts. `has_channels` asks for a sample so dense that no
 * channel of a layer lies in a gap. `relative_tolerance` is divided by `strictness`. */
void comparison_init(struct comparison *comparison, bool has_channels, double strictness);
void comparison_clear(struct comparison *comparison);
/* Adds a pair of results. Unless they are to be exact, floats may differ by `relative_tolerance`, and the original's
 * count only where they are finite. Returns NULL, or how they differ in other ways than in numbers; free that. */
char *comparison_add(struct comparison *comparison, guint output, const graft_tensor *old,
                     const graft_tensor *replacement, bool is_exact);
/* Describes the mismatches, of which there must be one, in the first result that has any. The caller frees the text. */
char *comparison_describe(const struct comparison *comparison, guint *output);

static inline struct leaf *leaf_at(const struct comparison *comparison, guint index)
{
    return &g_array_index(comparison->leaves, struct leaf, index);
}

static inline struct mismatch *mismatch_at(const struct comparison *comparison, guint index)
{
    return &g_array_index(comparison->mismatches, struct mismatch, index);
}

/* The share of its own magnitude by which any element of this type may differ; 0 for integers. */
double relative_tolerance(graft_dtype dtype);
/* Whether the kinds, types and shapes are equal. */
bool same_form(const graft_tensor *a, const graft_tensor *b);

/* Of the finite floats in a sample, other than zeros. Both are 1 if there are none. */
struct magnitudes {
    double smallest, largest;
    bool is_finite;
};
struct magnitudes tensor_magnitudes(const graft_tensor *tensor);

#endif
