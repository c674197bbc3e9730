// A pass in C++.
//   Max(Max(a, b), c) = Max(a, b, c), and so for Min, where nothing else reads the inner result
#include <graft/plugin.h>

#include <exception>
#include <vector>

namespace
{

using Values = std::vector<const graft_value *>;

bool merges_into_reader(const graft_value *value)
{
    const graft_node *producer = graft_value_producer(value);
    const graft_node *reader = graft_use_node(graft_value_first_use(value));
    return graft_value_use_count(value) == 1 && graft_node_graph(producer) == graft_node_graph(reader) &&
           graft_node_is(producer, "Max|Min") && graft_node_is(reader, graft_node_op(producer));
}

// With a stack of its own, since a model may be deeper than the call stack.
Values leaves_below(const graft_node *root)
{
    Values leaves, pending;
    auto open = [&](const graft_node *node) {
        for (int i = graft_node_input_count(node) - 1; i >= 0; i--)
            pending.push_back(graft_node_input(node, i));
    };
    for (open(root); !pending.empty();) {
        const graft_value *value = pending.back();
        pending.pop_back();
        if (merges_into_reader(value))
            open(graft_value_producer(value));
        else
            leaves.push_back(value);
    }
    return leaves;
}

// No exception may reach the runtime, which is C.
graft_outcome flatten(graft_match *match, graft_patch *patch) noexcept
try {
    const graft_node *root = graft_match_root(match);
    if (merges_into_reader(graft_node_output(root, 0)))
        return graft_decline(match, "the tree is flattened from its last node");
    Values leaves = leaves_below(root);
    int count = static_cast<int>(leaves.size());
    if (count == graft_node_input_count(root))
        return graft_decline(match, "there is nothing to merge");
    graft_draft *flat = graft_patch_node(patch, graft_node_op(root), leaves.data(), count);
    return graft_patch_replace_root(patch, graft_draft_output(flat, 0));
} catch (const std::exception &error) {
    return graft_fail(match, "%s", error.what());
}

// The GRAFT_PASS_PLUGIN macros are for C. Here each descriptor starts as zeros, with its size.
template <typename Descriptor, typename Fill> constexpr Descriptor describe(Fill fill)
{
    Descriptor descriptor{};
    descriptor.size = sizeof descriptor;
    fill(descriptor);
    return descriptor;
}

constexpr auto rule = describe<graft_rule>([](graft_rule &it) {
    it.name = "flatten";
    it.pattern = "Max|Min(...)";
    it.rewrite = flatten;
});
constexpr const graft_rule *rules[] = {&rule, nullptr};

constexpr auto pass = describe<graft_pass>([](graft_pass &it) {
    it.name = "flatten-extrema";
    it.summary = "Merges a tree of Max, or of Min, into one node";
    it.promise = GRAFT_PROMISE_EXACT;
    it.rules = rules;
});
constexpr const graft_pass *passes[] = {&pass, nullptr};

constexpr auto plugin = describe<graft_plugin>([](graft_plugin &it) {
    it.abi_minor = GRAFT_ABI_MINOR;
    it.name = "flatten-extrema";
    it.passes = passes;
});

} // namespace

const graft_plugin *graft_plugin_v1()
{
    return &plugin;
}
