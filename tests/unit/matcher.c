/* The matcher: known matches, and random patterns on random graphs against an exhaustive search. */
#include "core/rewrite/match/matcher.h"
#include "tests/unit/graphs.h"

struct search {
    struct matcher matcher;
    GHashTable *matches;
};

/* A match is the names of the values that x, y and z are bound to, with "-" for none. */
static void add_match(GHashTable *matches, const graft_value *const *values)
{
    GString *match = g_string_new(NULL);
    for (int i = 0; i < 3; i++)
        g_string_append(match, values[i] ? values[i]->name : "-");
    g_hash_table_add(matches, g_string_free(match, false));
}

static char *join_sorted(GHashTable *matches)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(matches), (GCompareFunc)strcmp);
    GString *text = g_string_new(NULL);
    for (const GList *match = sorted; match; match = match->next)
        g_string_append_printf(text, "%s%s", text->len ? " " : "", (char *)match->data);
    return g_string_free(text, false);
}

static bool note_match(void *data)
{
    const struct search *search = data;
    const graft_value *values[3] = {0};
    for (int i = 0; i < 3; i++) {
        int index = pattern_name_index(search->matcher.pattern, GRAFT_NAMES("x", "y", "z")[i]);
        if (index != NO_NAME && search->matcher.bindings[index].bound)
            values[i] = search->matcher.bindings[index].value;
    }
    add_match(search->matches, values);
    return false;
}

static char *find_matches(const graft_node *root, const char *pattern)
{
    struct arena arena = {0};
    struct scanner scanner = {.text = pattern, .at = pattern, .arena = &arena};
    g_autoptr(GHashTable) matches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct search search = {{.pattern = pattern_parse(&scanner), .found = note_match, .data = &search}, matches};
    assert_non_null(search.matcher.pattern);
    if (matcher_may_match(search.matcher.pattern, root))
        matcher_run(&search.matcher, root);
    arena_clear(&arena);
    return join_sorted(matches);
}

/* The root is the node of the value r. */
static void assert_matches(const char *graph, const char *pattern, const char *expected)
{
    g_autoptr(graft_model) model = parse_graph(graph);
    g_autofree char *found = find_matches(value_named(model, "r")->producer, pattern);
    assert_string_equal(found, expected);
}

static void only_commutative_ops_swap(void **state G_GNUC_UNUSED)
{
    assert_matches("r Add a b -> r", "Add(x, y)", "ab- ba-");
    assert_matches("r Sub a b -> r", "Sub(x, y)", "ab-");
    assert_matches("t Neg a; r Add t b -> r", "Add(x, Neg(y))", "ba-");
    assert_matches("t Neg a; r Sub t b -> r", "Sub(x, Neg(y))", "");
}

static void a_name_is_one_value_across_backtracking(void **state G_GNUC_UNUSED)
{
    assert_matches("t Add a b; r Sub t b -> r", "Sub(Add(x, y), x)", "ba-");
    assert_matches("t Add a b; r Sub t c -> r", "Sub(Add(x, y), x)", "");
}

static void inner_nodes_have_no_outside_use(void **state G_GNUC_UNUSED)
{
    assert_matches("t Neg a; r Neg t; u Neg t -> r u", "Neg(Neg(x))", "");
    assert_matches("t Neg a; r Neg t -> r t", "Neg(Neg(x))", "");
    assert_matches("t Neg a; r Neg t -> r t", "Neg(Neg(x):shared)", "a--");
    assert_matches("t Neg a; r Sub t t -> r", "Sub(Neg(x), y)", "at-");
}

static void alternatives_bind_only_their_own_names(void **state G_GNUC_UNUSED)
{
    assert_matches("t Neg a; r Neg t -> r", "Neg(Sub(x, y) | Neg(z))", "--a");
    assert_matches("t Neg a; r Sub t b -> r", "Sub(Neg?(x), Neg?(y))", "ab- tb-");
    assert_matches("r Sub a b -> r", "Add|Sub(x, ...)", "a--");
}

static void what_may_be_missing_rules_nothing_out(void **state G_GNUC_UNUSED)
{
    assert_matches("t Add a b; r Neg t -> r", "Neg(Neg?(Sub(x, y) | Add(x, y)))", "ab- ba-");
    assert_matches("r Sub a b -> r", "Sub(Neg?(x), y)", "ab-");
    assert_matches("r Neg a -> r", "Neg(x, Add(y, z)?)", "a--");
    assert_matches("r Neg a -> r", "Neg(x, ...)", "a--");
    assert_matches("t Neg a; r Neg t -> r", "*(*(x))", "a--");
}

static void kept_nodes_never_match(void **state G_GNUC_UNUSED)
{
    assert_matches("!t Neg a; r Neg t -> r", "Neg(Neg(x))", "");
    assert_matches("!t Neg a; r Neg t -> r", "Neg(x)", "t--");
    assert_matches("!r Neg a -> r", "Neg(x)", "");
}

/* The exhaustive search takes a pattern in prefix form, a letter for each term, and tries each order of each Add. */

struct attempt {
    const char *next;
    unsigned swaps; /* a bit for each Add that remains */
    const graft_value *values[3];
    GPtrArray *nodes;
};

static void draw_term(GRand *random, int depth, const char *suffix, GString *prefix, GString *pattern)
{
    static const char *const types[] = {"Neg", "Add", "Add", "Sub"};
    if (depth == 3 || (depth > 0 && g_rand_int_range(random, 0, 3) > 0)) {
        char name = (char)('x' + g_rand_int_range(random, 0, 3));
        g_string_append_c(prefix, name);
        g_string_append_c(pattern, name);
        return;
    }
    int type = g_rand_int_range(random, 0, G_N_ELEMENTS(types));
    g_string_append_c(prefix, *types[type]);
    g_string_append_printf(pattern, "%s(", types[type]);
    draw_term(random, depth + 1, suffix, prefix, pattern);
    if (type)
        draw_term(random, depth + 1, suffix, prefix, g_string_append(pattern, ", "));
    g_string_append_printf(pattern, ")%s", depth ? suffix : "");
}

static bool fits(struct attempt *attempt, const graft_value *value)
{
    char term = *attempt->next++;
    if (g_ascii_islower(term)) {
        const graft_value **bound = &attempt->values[term - 'x'];
        if (!*bound)
            *bound = value;
        return *bound == value;
    }
    graft_node *node = value->producer;
    if (!node || *graft_node_type(node) != term)
        return false;
    g_ptr_array_add(attempt->nodes, node);
    unsigned first = term == 'A' ? attempt->swaps & 1 : 0;
    attempt->swaps >>= term == 'A';
    return fits(attempt, node->inputs[first].value) && (term == 'N' || fits(attempt, node->inputs[!first].value));
}

static bool has_outside_use(GPtrArray *nodes)
{
    for (guint i = 1; i < nodes->len; i++)
        FOR_EACH_USE(use, ((graft_node *)nodes->pdata[i])->outputs[0])
            if (!g_ptr_array_find(nodes, use->node, NULL))
                return true;
    return false;
}

static char *search_exhaustively(const graft_node *root, const char *prefix, bool is_shared)
{
    g_autoptr(GHashTable) matches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned orders = 1;
    for (const char *term = prefix; *term; term++)
        orders <<= *term == 'A';
    for (unsigned swaps = 0; swaps < orders; swaps++) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        struct attempt attempt = {.next = prefix, .swaps = swaps, .nodes = nodes};
        if (fits(&attempt, root->outputs[0]) && (is_shared || !has_outside_use(nodes)))
            add_match(matches, attempt.values);
    }
    return join_sorted(matches);
}

static void every_match_is_found_and_no_other(void **state G_GNUC_UNUSED)
{
    int deep_matches = 0;
    for (guint32 seed = 0; seed < 3000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *graph = random_graph(random);
        g_autoptr(graft_model) model = parse_graph(graph);
        g_autoptr(GString) prefix = g_string_new(NULL);
        g_autoptr(GString) pattern = g_string_new(NULL);
        bool is_shared = seed % 2;
        draw_term(random, 0, is_shared ? ":shared" : "", prefix, pattern);
        FOR_EACH_NODE(root, model->main) {
            g_autofree char *found = find_matches(root, pattern->str);
            g_autofree char *expected = search_exhaustively(root, prefix->str, is_shared);
            if (!g_str_equal(found, expected))
                fail_msg("%s at %s of '%s': '%s', not '%s'", pattern->str, root->outputs[0]->name, graph, found,
                         expected);
            deep_matches += *found && prefix->len > 3;
        }
    }
    assert_true(deep_matches > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_commutative_ops_swap),
        cmocka_unit_test(a_name_is_one_value_across_backtracking),
        cmocka_unit_test(inner_nodes_have_no_outside_use),
        cmocka_unit_test(alternatives_bind_only_their_own_names),
        cmocka_unit_test(kept_nodes_never_match),
        cmocka_unit_test(every_match_is_found_and_no_other),
        cmocka_unit_test(what_may_be_missing_rules_nothing_out),
    };
    return cmocka_run_group_tests(tests, define_ops, free_ops);
}
