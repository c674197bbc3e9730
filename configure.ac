AC_PREREQ([2.69])
AC_INIT([graft], [1.1.0])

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

dnl GRAFT_RUNTIME_FOLDER(OPTION, TITLE, LIBRARY, PKG-CONFIG-NAME, VARIABLE)
dnl The runtimes are opened when graft runs, so the build needs nothing of them. It only notes where to look first.
AC_DEFUN([GRAFT_RUNTIME_FOLDER], [
AC_ARG_WITH([$1],
  [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@],
    [where graft looks for $2 before it asks the dynamic loader (default: as pkg-config says)])],
  [], [with_$1=check])
AC_MSG_CHECKING([for the folder of $2])
runtime_prefix= $5=
AS_CASE([$with_$1],
  [no], [],
  [yes|check], [PKG_CHECK_EXISTS([$4], [runtime_prefix=$($PKG_CONFIG --variable=libdir $4)])],
  [runtime_prefix=$(cd "$with_$1" 2>/dev/null && pwd)])
for folder in "" /lib64 /lib /runtime/lib/intel64; do
  AS_IF([test -n "$runtime_prefix" && ls "$runtime_prefix$folder"/$3* >/dev/null 2>&1], [$5=$runtime_prefix$folder])
done
AC_MSG_RESULT([${$5:-none}])
AS_CASE([$$5:$with_$1], [:no|:check|?*:*], [], [AC_MSG_ERROR([--with-$1=$with_$1: found no $3])])
AC_SUBST([$5])
])
GRAFT_RUNTIME_FOLDER([onnxruntime], [ONNX Runtime], [libonnxruntime.so], [libonnxruntime], [ONNXRUNTIME_FOLDER])
GRAFT_RUNTIME_FOLDER([openvino], [OpenVINO], [libopenvino_c.so], [openvino], [OPENVINO_FOLDER])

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

dnl Most of libgraft's calls go to small accessors in other files. With clang this would need another linker.
AC_CHECK_DECL([__clang__], [], [LTO_FLAGS="-flto=auto -ffat-lto-objects"])
AC_SUBST([LTO_FLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
