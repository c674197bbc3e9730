/* The one header that an operator set includes: the plugin ABI, and all that the kit has for ops. */
#ifndef GRAFT_KIT_OP_H
#define GRAFT_KIT_OP_H

#include <graft/kit/infer.h>
#include <graft/kit/kernel.h>
#include <graft/kit/walk.h>
#include <graft/plugin.h>

/* In C: a pointer to a graft_op, for a list of ops. After the flags come `infer`, and then `compute` and `data` as far
 * as the op has them. Later fields can be named. */
#define KIT_OP(type_, signature_, flags_, ...)                                                                         \
    (&(const graft_op){.size = sizeof(graft_op),                                                                       \
                       .flags = (flags_),                                                                              \
                       .type = (type_),                                                                                \
                       .signature = (signature_),                                                                      \
                       .infer = __VA_ARGS__})

/* In C: defines the graft_opset `name` from a list of KIT_OP. Write `static` before it to keep it to its file. */
#define KIT_OPSET(name, domain_, newest_, ...)                                                                         \
    const graft_opset name = {.size = sizeof(graft_opset),                                                             \
                              .newest = (newest_),                                                                     \
                              .domain = (domain_),                                                                     \
                              .ops = (const graft_op *const[]){__VA_ARGS__, NULL}}

#endif
