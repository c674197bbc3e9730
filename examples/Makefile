# Builds the examples against the graft that pkg-config finds. `make check` runs their cases and `graft check`.
PKG_CONFIG ?= pkg-config
graft_config = $(shell $(PKG_CONFIG) $(1))

GRAFT ?= $(call graft_config,--variable=bindir graft)/graft
CFLAGS ?= -O2 -g -Wall -Wextra
CXXFLAGS ?= $(CFLAGS)
plugin_flags = -shared -fPIC -fvisibility=hidden -Wl,-z,defs
graft_flags = $(CPPFLAGS) $(LDFLAGS) $(call graft_config,--cflags --libs graft)
kit_flags = $(CPPFLAGS) $(LDFLAGS) $(call graft_config,--cflags --libs graft-kit)

plugins = conv-batch-norm.so unroll-power.so squared-distance.so flatten-extrema.so

all: $(plugins) embed

%.so: %.c
	$(CC) -std=c11 $(plugin_flags) $(CFLAGS) $< -o $@ $(kit_flags)

%.so: %.cpp
	$(CXX) -std=c++17 $(plugin_flags) $(CXXFLAGS) $< -o $@ $(kit_flags)

# A plugin finds libgraft already loaded. A program must be told where it is.
embed: embed.c
	$(CC) -std=c11 $(CFLAGS) $< -o $@ $(graft_flags) -Wl,-rpath,$(call graft_config,--variable=libdir graft)

check: $(plugins)
	$(GRAFT) test --plugin-path . *.case
	$(GRAFT) check --plugin-path .

clean:
	rm -f $(plugins) embed

.PHONY: all check clean
