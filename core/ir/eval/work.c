#include "core/ir/eval/work.h"

#include "core/ir/graph/graph.h"

enum { OWN_WORK = 1 << 17, WORK_PER_ELEMENT = 1 << 10, WORK_PER_FILE_BYTE = 1 << 10, LIMITS_IN_RESERVE = 3 };

void work_start(struct work_meter *meter, graft_model *model, struct work_account *account, double limit,
                double elements)
{
    double left_for_constants = (double)model->bytes_read * WORK_PER_FILE_BYTE - account->for_constants;
    double for_constants = CLAMP(left_for_constants, 0, elements * WORK_PER_ELEMENT);
    double from_reserve = CLAMP(limit * LIMITS_IN_RESERVE - account->from_reserve, 0, limit);
    *meter = (struct work_meter){.model = model,
                                 .account = account,
                                 .outer = model->meter,
                                 .for_constants = for_constants,
                                 .allowed = OWN_WORK + for_constants + from_reserve};
    model->meter = meter;
}

void work_start_fold(struct work_meter *meter, const graft_node *node, const graft_node *original, double limit)
{
    graft_model *model = node_model(node);
    work_start(meter, model, &model->folding_work, limit, work_elements_read(node));
    meter->folded = (graft_node *)original;
    meter->is_exhausted = (float)meter->allowed <= original->details->too_little_work;
}

bool work_stop(struct work_meter *meter)
{
    double shared = MAX(meter->used - OWN_WORK, 0), for_constants = MIN(shared, meter->for_constants);
    meter->account->for_constants += for_constants;
    meter->account->from_reserve += shared - for_constants;
    meter->model->meter = meter->outer;
    if (meter->is_exhausted && meter->folded)
        node_edit(meter->folded)->too_little_work = MAX(meter->folded->details->too_little_work, (float)meter->allowed);
    return !meter->is_exhausted;
}

bool work_charge(const graft_model *model, double work)
{
    struct work_meter *meter = model->meter;
    if (!meter)
        return true;
    meter->is_exhausted |= !(meter->used + work <= meter->allowed);
    if (!meter->is_exhausted)
        meter->used += MAX(work, 0);
    return !meter->is_exhausted;
}

double work_elements_read(const graft_node *node)
{
    double elements = 0;
    for (int i = 0; !node->details->body_count && i < node->input_count; i++)
        elements += (double)graft_tensor_count(graft_value_known(node->inputs[i].value));
    return elements;
}
