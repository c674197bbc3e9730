libprogram_la_SOURCES += %D%/detect.c %D%/python.c %D%/python.h

# The whole program, for the Python package to load.
module_LTLIBRARIES += %D%/python.la
%C%_python_la_SOURCES = %D%/binding.c %D%/binding.h
%C%_python_la_LIBADD = libprogram.la
%C%_python_la_LDFLAGS = $(plugin_flags) $(plugin_libs) $(JANSSON_LIBS) -Wl,-z,nodelete
