/* The notes in which the quantizers hand their work on. docs/quantizing.md has the layout of each. */
#ifndef PASSES_QUANTIZER_NOTES_H
#define PASSES_QUANTIZER_NOTES_H

#include <glib.h>
#include <graft/kit/pass.h>

/* On a layer's result */
#define NOTE_FORMAT "quantize.format"
#define NOTE_CODES "quantize.codes"
#define NOTE_SCALES "quantize.scales"
#define NOTE_ZERO_POINTS "quantize.zero-points"
#define NOTE_BIAS_SHIFT "quantize.bias-shift"
#define NOTE_ERROR "quantize.error"
#define NOTE_REASON "quantize.reason"

/* On an activation */
#define NOTE_CHANNELS "quantize.channels"
#define NOTE_PEAKS "quantize.peaks"
#define NOTE_GRAM "quantize.gram"
#define NOTE_RANGE "quantize.range"
#define NOTE_RESULTS "quantize.results"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_tensor, graft_tensor_release)

/* A tensor that takes over `elements`, which came from g_malloc and are of that type. The caller releases it. */
graft_tensor *tensor_adopting(graft_dtype dtype, graft_ints shape, void *elements);
/* All elements in that type, for the caller to free. NULL for NULL, or if they cannot be read. Threads may call it at
 * once, though graft lets only one at a time read a model's tensors. */
void *read_elements(const graft_tensor *tensor, graft_dtype as);

/* Sets a note, and releases the caller's reference to it. */
void give_note(const graft_value *value, const char *key, graft_tensor *note);
/* A note of a few doubles. Reading fails unless it has that many. */
void note_numbers(const graft_value *value, const char *key, const double *numbers, int64_t count);
bool read_numbers(const graft_value *value, const char *key, double *numbers, int64_t count);

/* Why the layer with this result has the form that it has. The text is NULL if nothing is noted. */
void note_reason(const graft_value *result, const char *reason);
const char *noted_reason(const graft_value *result);

#endif
