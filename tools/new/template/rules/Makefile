NAME = my-pass

# Where to look for graft after PATH: the folder of the one that wrote this file.
FALLBACK = @FALLBACK@
GRAFT ?= PATH="$$PATH":$(FALLBACK) graft

# There is nothing to build.
check:
	$(GRAFT) test --plugin-path . *.case
	$(GRAFT) check --plugin-path .

.PHONY: check
