/* A recursive descent over the formulas that name axes. */
#include <graft/kit/shapes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BRACKETS = 16 };

struct parser {
    const char *at;
    graft_dim (*size_of)(const char *name, void *data);
    void *data;
    int depth;
};

static bool accept(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    bool found = strncmp(parser->at, token, strlen(token)) == 0;
    parser->at += found ? strlen(token) : 0;
    return found;
}

static graft_dim parse_number(const char *digits)
{
    long long number = strtoll(digits, NULL, 10);
    return *digits && number <= GRAFT_MAX_ELEMENTS ? graft_dim_of(number) : graft_dim_unknown();
}

static graft_dim parse_sum(struct parser *parser);

static graft_dim parse_factor(struct parser *parser)
{
    if (accept(parser, "(")) {
        graft_dim inner = ++parser->depth <= MOST_BRACKETS ? parse_sum(parser) : graft_dim_unknown();
        parser->depth--;
        return accept(parser, ")") ? inner : graft_dim_unknown();
    }
    char *word = strndup(parser->at, strcspn(parser->at, " +-*/()"));
    if (!word)
        return graft_dim_unknown();
    parser->at += strlen(word);
    bool is_number = !word[strspn(word, "0123456789")];
    graft_dim size = is_number ? parse_number(word) : parser->size_of(word, parser->data);
    free(word);
    return graft_dim_is_static(size) ? size : graft_dim_unknown();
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

graft_dim kit_formula_size(const char *formula, graft_dim (*size_of)(const char *name, void *data), void *data)
{
    struct parser parser = {formula, size_of, data, 0};
    graft_dim size = parse_sum(&parser);
    return *parser.at || size.size < 0 ? graft_dim_unknown() : size;
}
