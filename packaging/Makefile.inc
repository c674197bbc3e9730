# What tells pkg-config and CMake where an installation keeps its parts.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = %D%/graft.pc %D%/graft-kit.pc
cmakedir = $(libdir)/cmake/graft
cmake_DATA = %D%/graft-config.cmake %D%/graft-config-version.cmake
EXTRA_DIST += %D%/graft.pc.in %D%/graft-kit.pc.in %D%/graft-config.cmake.in %D%/graft-config-version.cmake.in
CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)

# Prints the file of this name for a libdir, an includedir and a bindir.
print_package_file = sed -e 's|@includedir_from_libdir[@]|$(call relative,$(2),$(3))|' \
	-e 's|@bindir_from_libdir[@]|$(call relative,$(2),$(4))|' -e 's|@PACKAGE_VERSION[@]|$(VERSION)|' $(srcdir)/%D%/$(1).in

$(pkgconfig_DATA) $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(call print_package_file,$(@F),$(libdir),$(includedir),$(bindir)) >$@

# With these, plugins can be built against the build tree too.
uninstalled_pkgconfig = .libs/pkgconfig/graft.pc .libs/pkgconfig/graft-kit.pc
$(uninstalled_pkgconfig): .libs/pkgconfig/%: %D%/%.in Makefile
	$(AM_V_at)$(MKDIR_P) $(@D) && $(call print_package_file,$(@F),.libs,$(srcdir)/include,.libs) >$@
