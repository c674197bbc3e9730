// A pass that uses each macro of the kit that C++ has. test_kit.py builds and runs it.
#include <graft/kit/op.h>
#include <graft/kit/pass.h>

namespace
{

kit_refusal check_shape(const graft_value *x)
{
    return kit_has_shape(x, KIT_DIMS(graft_dim_of(2), graft_dim_of(3))) ? nullptr : "x is not 2 by 3";
}

graft_outcome rewrite(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    KIT_DECLINE_ON(match, check_shape(x));
    if (graft_node_is(graft_match_root(match), KIT_RESHAPE_OPS))
        return graft_patch_replace_root(patch, kit_reshape(patch, x, KIT_INTS(1, 6)));
    graft_draft *larger = KIT_DRAFT(patch, "Max", x, graft_patch_unary(patch, "Neg", x));
    return graft_patch_replace_root(patch, graft_draft_output(larger, 0));
}

const graft_rule rule = {sizeof rule, 0, "rewrite", "Abs(x) | Flatten<axis=0>(x)", rewrite, nullptr};
const graft_rule *const rules[] = {&rule, nullptr};

graft_pass describe_pass()
{
    graft_pass pass{};
    pass.size = sizeof pass;
    pass.name = "kit-in-cpp";
    pass.summary = "Tries the kit's macros";
    pass.rules = rules;
    return pass;
}

} // namespace

const graft_plugin *graft_plugin_v1()
{
    static const graft_pass pass = describe_pass();
    static const graft_pass *const passes[] = {&pass, nullptr};
    static graft_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.name = "kit-in-cpp";
    plugin.passes = passes;
    return &plugin;
}
