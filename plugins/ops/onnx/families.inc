/* One line, LIST(name), for each FAMILY or DOMAIN_FAMILY. */
