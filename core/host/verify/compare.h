/* Whether two results agree as closely as a pass promises. */
#ifndef GRAFT_CORE_COMPARE_H
#define GRAFT_CORE_COMPARE_H

#include <graft/pass.h>

struct tolerance {
    graft_promise promise;
    double epsilon;      /* of the coarsest float type that either side computes in */
    double intermediate; /* the largest magnitude on the way, where it is known: its rounding reaches the result */
    double least_scale;  /* the magnitude of the result on other inputs, where this one is too small to show it */
};

/* NULL if they agree, else a description that the caller frees. Adds the elements that could be compared to `count`.
 * Of a large tensor only a sample is read, which includes both ends. */
char *tensors_differ(const graft_tensor *old, const graft_tensor *replacement, struct tolerance tolerance,
                     int64_t *count);
/* The largest magnitude in the same sample, infinities and stand-ins for them aside. */
double tensor_magnitude(const graft_tensor *tensor);

#endif
