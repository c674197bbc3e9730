AC_PREREQ([2.69])
AC_INIT([graft], [1.0.0])

dnl Autoconf deletes core dumps by name. Here `core` is a folder, so it would complain and skip its other cleaning.
rm() {
  for rm_word; do shift; test "$rm_word" = core || set -- "$@" "$rm_word"; done
  command rm "$@"
}

AC_CONFIG_SRCDIR([include/graft/plugin.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_LN_S
dnl Shared only: a static host would give its plugins a second copy of the runtime.
LT_INIT([dlopen disable-static])
AS_IF([test "$enable_shared" != yes], [AC_MSG_ERROR([graft needs shared libraries])])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.68])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([ZIP], [libzip])
PKG_CHECK_MODULES([CMOCKA], [cmocka])

AC_ARG_WITH([onnxruntime],
  [AS_HELP_STRING([--with-onnxruntime@<:@=PREFIX@:>@],
    [let graft compare run on ONNX Runtime 1.21 or later (default: if pkg-config finds it)])],
  [], [with_onnxruntime=check])
AC_MSG_CHECKING([for ONNX Runtime])
AS_CASE([$with_onnxruntime],
  [no], [],
  [yes|check], [PKG_CHECK_EXISTS([libonnxruntime >= 1.21], [
    ort_include=$($PKG_CONFIG --variable=includedir libonnxruntime)
    ort_lib=$($PKG_CONFIG --variable=libdir libonnxruntime)])],
  [ort_prefix=$(cd "$with_onnxruntime" 2>/dev/null && pwd) && ort_include=$ort_prefix/include ort_lib=$ort_prefix/lib])
dnl Each packager has a place of its own for the header.
for folder in "$ort_include" "$ort_include/onnxruntime" "$ort_include/onnxruntime/core/session"; do
  AS_IF([test -f "$folder/onnxruntime_c_api.h"], [ONNXRUNTIME_HEADERS=$folder])
done
for folder in "$ort_lib" "${ort_lib}64"; do
  AS_IF([test -n "$ONNXRUNTIME_HEADERS" && test -f "$folder/libonnxruntime.so.1"],
    [ONNXRUNTIME_LIBRARY=$folder/libonnxruntime.so.1])
done
AC_MSG_RESULT([${ONNXRUNTIME_LIBRARY:-no}])
AS_CASE([$ONNXRUNTIME_LIBRARY:$with_onnxruntime], [:no|:check|?*:*], [],
  [AC_MSG_ERROR([--with-onnxruntime=$with_onnxruntime: found no onnxruntime_c_api.h with a libonnxruntime.so.1])])
AC_SUBST([ONNXRUNTIME_HEADERS])
AC_SUBST([ONNXRUNTIME_LIBRARY])
AM_CONDITIONAL([HAVE_ONNXRUNTIME], [test -n "$ONNXRUNTIME_LIBRARY"])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UndefinedBehaviorSanitizer])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZE_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"],
  [NO_UNDEFINED="-Wl,-z,defs"])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer targets; needs CC=clang])])
AS_IF([test "$enable_fuzzers" = yes], [SANITIZE_FLAGS="$SANITIZE_FLAGS -fsanitize=fuzzer-no-link" NO_UNDEFINED=])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
AC_SUBST([SANITIZE_FLAGS])
AC_SUBST([NO_UNDEFINED])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
