#include "core/host/verify/finding.h"

graft_finding *finding_new(graft_verdict verdict, char *message)
{
    graft_finding *finding = g_new0(graft_finding, 1);
    finding->verdict = verdict;
    finding->message = message;
    return finding;
}

void finding_drop_tensors(graft_finding *finding)
{
    g_clear_pointer(&finding->inputs, g_ptr_array_unref);
    g_clear_pointer(&finding->before, g_ptr_array_unref);
    g_clear_pointer(&finding->after, g_ptr_array_unref);
}

void graft_finding_free(graft_finding *finding)
{
    if (!finding)
        return;
    finding_drop_tensors(finding);
    g_free(finding->message);
    g_free(finding);
}

graft_verdict graft_finding_verdict(const graft_finding *finding)
{
    return finding->verdict;
}

const char *graft_finding_message(const graft_finding *finding)
{
    return finding->message ? finding->message : "";
}

static const graft_tensor *tensor_at(const GPtrArray *tensors, int index)
{
    return tensors && index >= 0 && (guint)index < tensors->len ? tensors->pdata[index] : NULL;
}

const graft_tensor *graft_finding_input(const graft_finding *finding, int index)
{
    return tensor_at(finding->inputs, index);
}

const graft_tensor *graft_finding_before(const graft_finding *finding, int index)
{
    return tensor_at(finding->before, index);
}

const graft_tensor *graft_finding_after(const graft_finding *finding, int index)
{
    return tensor_at(finding->after, index);
}
