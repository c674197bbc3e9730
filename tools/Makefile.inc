# The logic of the program. A static library follows those that use it, so common/ comes last.
include tools/batch/Makefile.inc
include tools/cases/Makefile.inc
include tools/compare/Makefile.inc
include tools/diff/Makefile.inc
include tools/draw/Makefile.inc
include tools/info/Makefile.inc
include tools/samples/Makefile.inc
include tools/common/Makefile.inc
