/* The budget of work for what graft computes unasked: folds, inference's small constants and the checks of --verify.
 *
 * Work is counted, never timed, so that a model gives the same bytes on every machine. A unit is about a nanosecond.
 * The runtime charges for each node that runs and each byte that a kernel takes; kernels charge for the rest with
 * graft_call_charge. An evaluation may use the sum of three allowances, each of which is linear in the model:
 *
 *   - a small one of its own, so that arithmetic on shapes goes on whatever came before;
 *   - one for each element of the constants that it reads, while the account's share for the file's bytes lasts;
 *   - its limit, while the account's reserve of a few such limits lasts.
 */
#ifndef GRAFT_CORE_WORK_H
#define GRAFT_CORE_WORK_H

#include <graft/graph.h>

#define FOLD_WORK_LIMIT 2e9
#define VERIFY_WORK_LIMIT 5e9
/* For running a node or a body, for each of its operands, and for a block of a recipe, however small they are. */
enum { NODE_WORK = 1 << 13, OPERAND_WORK = 1 << 8, BLOCK_WORK = 1 << 9 };

/* What a series of evaluations has used of the two shared allowances. It starts from zeros. */
struct work_account {
    double for_constants, from_reserve;
};

/* One evaluation. While it runs, all kernels of its model charge it, also those behind the recipes that it reads. */
struct work_meter {
    graft_model *model;
    struct work_account *account;
    struct work_meter *outer;
    graft_node *folded; /* or NULL */
    double for_constants, allowed, used;
    bool is_exhausted;
};

/* `elements` is the size of the constants that the evaluation reads. Each start needs a stop. */
void work_start(struct work_meter *meter, graft_model *model, struct work_account *account, double limit,
                double elements);
/* For folding `node`, on its model's account. `original` is the node itself, or the one that it is a copy of. That
 * remembers an allowance that ran out, and a later try with no more starts out exhausted. */
void work_start_fold(struct work_meter *meter, const graft_node *node, const graft_node *original, double limit);
/* False if the work ran out. Whatever has been computed meanwhile must then be dropped. */
bool work_stop(struct work_meter *meter);

/* Charges for work that is about to be done. False if that would pass the allowance, and from then on; a tensor that
 * has been read since may have given wrong answers. Always true if no meter is running. */
bool work_charge(const graft_model *model, double work);

/* The elements of the node's known inputs. None for a node with bodies, whose work does not follow from its inputs. */
double work_elements_read(const graft_node *node);

#endif
