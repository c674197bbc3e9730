#include "plugins/common/formula.h"

#include <string.h>

enum { MOST_BRACKETS = 16 };

struct parser {
    const char *at;
    GHashTable *sizes;
    int depth;
};

static bool accept(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    bool found = g_str_has_prefix(parser->at, token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

static graft_dim parse_sum(struct parser *parser);

static graft_dim parse_factor(struct parser *parser)
{
    if (accept(parser, "(")) {
        graft_dim inner = ++parser->depth <= MOST_BRACKETS ? parse_sum(parser) : graft_dim_unknown();
        parser->depth--;
        return accept(parser, ")") ? inner : graft_dim_unknown();
    }
    g_autofree char *word = g_strndup(parser->at, strcspn(parser->at, " +-*/()"));
    parser->at += strlen(word);
    const char *size = g_hash_table_lookup(parser->sizes, word);
    int64_t number;
    if (!g_ascii_string_to_signed(size ? size : word, 10, 0, GRAFT_MAX_ELEMENTS, &number, NULL))
        return graft_dim_unknown();
    return graft_dim_of(number);
}

static graft_dim parse_product(struct parser *parser)
{
    for (graft_dim product = parse_factor(parser);;) {
        if (accept(parser, "*"))
            product = graft_dim_mul(product, parse_factor(parser));
        else if (accept(parser, "//"))
            product = graft_dim_div(product, parse_factor(parser));
        else
            return product;
    }
}

static graft_dim parse_sum(struct parser *parser)
{
    for (graft_dim sum = parse_product(parser);;) {
        if (accept(parser, "+"))
            sum = graft_dim_add(sum, parse_product(parser));
        else if (accept(parser, "-"))
            sum = graft_dim_sub(sum, parse_product(parser));
        else
            return sum;
    }
}

graft_dim evaluate_formula(const char *text, GHashTable *sizes)
{
    struct parser parser = {text, sizes, 0};
    graft_dim size = parse_sum(&parser);
    return *parser.at || size.size < 0 ? graft_dim_unknown() : size;
}
