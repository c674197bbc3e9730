#!/bin/sh
# manual.sh GRAFT TEMPLATE: prints the man page, with the program's own --help texts in place of @COMMANDS@.
set -eu
graft=$1 template=$2

help_to_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`\([^`]*\)`/\\fB\1\\fR/g' | awk '
        /^Usage:$/ { part = "usage"; next }
        /^Options:$/ { part = "options"; next }
        /^Examples:$/ { part = "examples"; print ".PP\nExamples:\n.IP\n.EX"; next }
        /^$/ { next }
        { sub(/^ +/, "") }
        part == "usage" { print ".B " $0 "\n.PP"; part = "summary"; next }
        part == "options" && match($0, /^(\\-., )?[^ ]+/) {
            print ".TP\n.B " substr($0, 1, RLENGTH)
            $0 = substr($0, RLENGTH + 1)
            sub(/^ +/, "")
        }
        { print "\\&" $0 }
        END { print ".EE" }'
}

overview=$("$graft" --help)
version=$("$graft" --version)
sed -e '/^@COMMANDS@$/,$d' -e "s/@VERSION@/${version%% (*}/" "$template"
for command in $(printf '%s\n' "$overview" | sed -n '/^Commands:$/,/^$/s/^  \([a-z-]*\) .*/\1/p'); do
    help=$("$graft" "$command" --help)
    printf '.SS %s\n' "$command"
    printf '%s\n' "$help" | help_to_roff
done
sed '1,/^@COMMANDS@$/d' "$template"
