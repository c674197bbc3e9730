noinst_LTLIBRARIES += %D%/libonnx-common.la
%C%_libonnx_common_la_SOURCES = %D%/conventions.c %D%/conventions.h
