/* The samples of --data, as the passes of one job see them. */
#include "tools/batch/private.h"
#include "tools/samples/feeds.h"

static const char *name_sample(void *data, int64_t index)
{
    const struct job_samples *self = data;
    return self->paths->pdata[index];
}

static bool read_sample(void *data, int64_t index, const graft_graph *graph, graft_tensor **tensors,
                        graft_error **error)
{
    struct job_samples *self = data;
    self->is_read = true;
    struct compare_settings *own = own_settings(self->batch, graph);
    GPtrArray *feeds = feeds_read(graph, own->samples.files, self->paths->pdata[index], error);
    free_own_settings(own);
    return feeds_hand_over(feeds, tensors);
}

bool job_samples_init(struct job_samples *self, const struct batch *batch, const struct job *job, graft_error **error)
{
    self->batch = batch;
    self->paths = list_samples(batch->settings->comparing.samples.data, job->input, error);
    if (!self->paths)
        return false;
    self->samples = (graft_samples){.size = sizeof(graft_samples),
                                    .count = self->paths->len,
                                    .name = name_sample,
                                    .read = read_sample,
                                    .data = self,
                                    .runtime = batch->settings->comparing.runtime_name};
    return true;
}
