/* Exporters name an axis by a formula over others, such as "past + sequence" or "2*(s0//4)". */
#ifndef PLUGINS_COMMON_FORMULA_H
#define PLUGINS_COMMON_FORMULA_H

#include <glib.h>
#include <graft/dim.h>

/* The value of a formula of integers, names, +, -, *, // and brackets. `sizes` maps names to numbers as text.
 * Unknown if the text is no such formula, or has a name without a number. */
graft_dim evaluate_formula(const char *text, GHashTable *sizes);

#endif
