/* Signatures are parsed when an op is first asked for: a model uses few of the hundreds that plugins define. */
#include "core/ir/op/signature.h"

#include <glib.h>
#include <string.h>

struct entry {
    graft_op op;
    const char *plugin, *domain, *name;
    int64_t newest;
    struct entry *same_type;
    gsize parsed;
    const struct op_version *oldest;
    const char *mistake;
};

struct op_table {
    struct arena arena;
    GMutex arena_lock;
    GHashTable *by_type, *by_name;
    const char *forwarder;
};

struct op_table *op_table_new(void)
{
    struct op_table *table = g_new0(struct op_table, 1);
    g_mutex_init(&table->arena_lock);
    table->by_type = g_hash_table_new(g_str_hash, g_str_equal);
    table->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return table;
}

void op_table_free(struct op_table *table)
{
    g_hash_table_unref(table->by_type);
    g_hash_table_unref(table->by_name);
    g_mutex_clear(&table->arena_lock);
    arena_clear(&table->arena);
    g_free(table);
}

const char *op_table_add(struct op_table *table, const char *plugin, const char *domain, int64_t newest,
                         const graft_op *op)
{
    domain = domain ? domain : "";
    const char *name = op->known_as;
    if (!name)
        name = *domain ? arena_printf(&table->arena, "%s.%s", domain, op->type) : op->type;
    const struct entry *holder = g_hash_table_lookup(table->by_name, name);
    if (holder)
        return holder->plugin;
    struct entry *entry = ARENA_NEW(&table->arena, struct entry, 1);
    *entry = (struct entry){.op = *op, .plugin = plugin, .domain = domain, .name = name, .newest = newest};
    entry->op.flags = op->compute ? op->flags | GRAFT_OP_HAS_KERNEL : op->flags & ~(uint32_t)GRAFT_OP_HAS_KERNEL;
    g_hash_table_insert(table->by_name, (void *)name, entry);
    struct entry *last = g_hash_table_lookup(table->by_type, op->type);
    while (last && last->same_type)
        last = last->same_type;
    if (last)
        last->same_type = entry;
    else
        g_hash_table_insert(table->by_type, (void *)op->type, entry);
    if (!table->forwarder && (op->flags & GRAFT_OP_FORWARDS))
        table->forwarder = name;
    return NULL;
}

static const struct op_version *versions_of(struct op_table *table, struct entry *entry, const char **mistake)
{
    if (g_once_init_enter(&entry->parsed)) {
        g_mutex_lock(&table->arena_lock);
        struct op_version common = {
            .op = &entry->op, .domain = entry->domain, .name = entry->name, .until = entry->newest};
        const char *mistake = NULL;
        entry->oldest = signature_parse(&table->arena, &common, &mistake);
        if (mistake)
            entry->mistake = arena_printf(&table->arena, "plugin '%s' has a mistake in the signature of %s: %s",
                                          entry->plugin, entry->name, mistake);
        g_mutex_unlock(&table->arena_lock);
        g_once_init_leave(&entry->parsed, 1);
    }
    if (entry->mistake)
        *mistake = entry->mistake;
    return entry->oldest;
}

const struct op_version *op_version_at(const struct op_version *oldest, int64_t version)
{
    for (; oldest; oldest = oldest->newer)
        if (oldest->since <= version && version <= oldest->until)
            return oldest;
    return NULL;
}

const struct op_version *op_table_resolve(struct op_table *table, const char *domain, const char *type, int64_t version,
                                          const char **mistake)
{
    const struct op_version *found = NULL;
    for (struct entry *entry = g_hash_table_lookup(table->by_type, type); entry && !found; entry = entry->same_type)
        if (strcmp(entry->domain, domain) == 0)
            found = op_version_at(versions_of(table, entry, mistake), version);
    return found;
}

const struct op_version *op_table_named(struct op_table *table, const char *name, const char **mistake)
{
    struct entry *entry = g_hash_table_lookup(table->by_name, name);
    return entry ? versions_of(table, entry, mistake) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **op_table_names(const struct op_table *table)
{
    guint count;
    const char **names = (const char **)g_hash_table_get_keys_as_array(table->by_name, &count);
    qsort(names, count, sizeof *names, compare_names);
    return names;
}

const char *op_table_forwarder(const struct op_table *table)
{
    return table->forwarder;
}
