/* A plugin with the fault that the variable FAULT names. */
#include <graft/plugin.h>
#include <stdlib.h>
#include <string.h>

static graft_outcome refuse(graft_match *match, graft_patch *patch)
{
    (void)patch;
    return graft_decline(match, "it is only a probe");
}

static graft_rule rule = {.size = sizeof rule, .name = "idle", .rewrite = refuse};
static graft_option option = {.size = sizeof option, .name = "level", .type = GRAFT_OPTION_INT};

/* As later headers would lay it out. */
static struct {
    graft_pass pass;
    uint64_t later_field;
} grown = {
    .pass = {.size = sizeof grown, .name = "faulty", .rules = GRAFT_RULES(&rule), .options = GRAFT_OPTIONS(&option)}};

static graft_plugin plugin = {
    .size = sizeof plugin, .name = "faulty", .passes = (const graft_pass *const[]){&grown.pass, NULL}};

static bool has(const char *fault)
{
    const char *asked = getenv("FAULT");
    return asked && strcmp(asked, fault) == 0;
}

const graft_plugin *graft_plugin_v1(void)
{
    plugin.abi_minor = has("newer-minor") ? GRAFT_ABI_MINOR + 1 : 0;
    grown.later_field = has("later-field");
    if (has("no-size"))
        rule.size = 0;
    if (has("no-callback"))
        rule.rewrite = NULL;
    if (has("no-name"))
        grown.pass.name = NULL;
    if (has("taken-name"))
        grown.pass.name = "first";
    if (has("option-type"))
        option.type = 99;
    if (has("option-default"))
        option.fallback = "high";
    return has("no-descriptor") ? NULL : &plugin;
}
