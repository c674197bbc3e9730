NAME = my-pass

# Where to look for graft-kit.pc after PKG_CONFIG_PATH: beside the graft that wrote this file.
FALLBACK = @FALLBACK@
PKG_CONFIG ?= pkg-config
graft_config = $(shell PKG_CONFIG_PATH="$$PKG_CONFIG_PATH":$(FALLBACK) $(PKG_CONFIG) $(1))

GRAFT ?= $(call graft_config,--variable=bindir graft)/graft
CFLAGS ?= -O2 -g -Wall -Wextra

$(NAME).so: $(wildcard *.c *.h)
	$(CC) -std=c11 -shared -fPIC -fvisibility=hidden $(call graft_config,--cflags graft-kit) $(CPPFLAGS) $(CFLAGS) \
		$(filter %.c,$^) -o $@ -Wl,-z,defs $(LDFLAGS) $(call graft_config,--libs graft-kit) $(LDLIBS)

check: $(NAME).so
	$(GRAFT) test --plugin-path . *.case
	$(GRAFT) check --plugin-path .

install: $(NAME).so
	install -D -m 644 $< $(DESTDIR)$(call graft_config,--variable=plugindir graft)/$<

clean:
	rm -f $(NAME).so

.PHONY: check install clean
