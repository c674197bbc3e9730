/* One line, LIST(name), for each FAMILY or DOMAIN_FAMILY. */
LIST(arithmetic)
LIST(cast)
LIST(logic)
LIST(quantize)
LIST(unary)
