/* The end of a run whose model was read by one format and will be saved in another. */
#ifndef GRAFT_CORE_CONVERT_H
#define GRAFT_CORE_CONVERT_H

#include "core/host/pipeline/run.h"

/* Sets `is_portable`. Such a run converts its model even if one format reads and writes it. */
void run_decide_portability(graft_run *run);
/* The output's format, or one like it that vetoes nothing if its `import_pipeline` is sure to run. */
const graft_format *format_for_passes(graft_run *run);

/* Whether the run's model will be saved in another format, and the node cannot go there as it is. */
bool needs_conversion(const graft_run *run, const graft_node *node);
/* Applies the `export_pipeline` of the format that read the model and the `import_pipeline` of the one that will write
 * it, each only if some node needs conversion. Nodes that still do are left for the writer to report. */
bool run_convert(graft_run *run, graft_error **error);
/* Just the first of those, so that a target sees the ops of the output and not those of the input. */
bool run_export(graft_run *run, graft_error **error);

#endif
