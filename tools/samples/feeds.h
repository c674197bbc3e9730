/* The tensors that a user gives for a model's inputs. */
#ifndef GRAFT_TOOLS_SAMPLES_FEEDS_H
#define GRAFT_TOOLS_SAMPLES_FEEDS_H

#include <glib.h>
#include <graft/host.h>

/* Reads `arguments`, which ends with NULL or is NULL. Each is NAME=FILE, or an .npz whose arrays bear the inputs'
 * names. In a path, {dir} and {stem} stand for the model's folder, and for its file's name without the suffix.
 * `sample` is NULL, or the path of a further .npz, which must hold every input that the model still needs.
 * The result has a tensor for each input of the graph, of its type, or NULL where none was given.
 * NumPy's arrays are converted to it, unless that does more to a value than round it to a float. The caller
 * frees the list. NULL with an error. */
GPtrArray *feeds_read(const graft_graph *graph, char *const *arguments, const char *sample, graft_error **error);
/* The same for a sample in memory: a table from names to tensors, which this empties. `label` is for messages. */
GPtrArray *feeds_of_arrays(const graft_graph *graph, GHashTable *arrays, const char *label, graft_error **error);
/* Moves the tensors of such a list into `tensors`, and frees it. False for NULL. */
bool feeds_hand_over(GPtrArray *feeds, graft_tensor **tensors);
/* The paths of the samples that --data names for the model at `model_path`: an .npz file, or those in a folder, by
 * name. The caller frees the list, which is not empty. NULL with an error. */
GPtrArray *list_samples(const char *data, const char *model_path, graft_error **error);
/* The path with its {dir} and {stem} filled in. The caller frees it. */
char *expand_path(const char *path, const char *model_path);
/* Whether this path, with its {dir} and {stem} taken from `model_path`, leads to a file. */
bool feed_file_exists(const char *path, const char *model_path);
/* The existing files that `arguments` and `data`, which may be NULL, may name for the model at `model_path`; only its
 * inputs' names could tell where each path starts. The caller frees the list and its paths. */
GPtrArray *find_feed_files(char *const *arguments, const char *data, const char *model_path);

#endif
