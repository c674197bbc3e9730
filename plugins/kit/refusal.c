#include <graft/kit/refusal.h>

#include <stdio.h>
#include <string.h>

kit_refusal kit_check_no_discrete_reader(graft_match *match, const graft_value *value)
{
    static const char format[] = "it reaches %s, where a change in rounding could be a whole step";
    const graft_node *reader = graft_match_discrete_reader(match, value);
    if (!reader)
        return NULL;
    const char *label = graft_node_label(reader);
    size_t size = sizeof format + strlen(label);
    char *reason = graft_match_scratch(match, (int64_t)size, 1);
    snprintf(reason, size, format, label);
    return reason;
}
