pkginclude_HEADERS = \
	include/graft/attr.h \
	include/graft/base.h \
	include/graft/build.h \
	include/graft/config.h \
	include/graft/describe.h \
	include/graft/dim.h \
	include/graft/dtype.h \
	include/graft/edit.h \
	include/graft/eval.h \
	include/graft/format.h \
	include/graft/graph.h \
	include/graft/host.h \
	include/graft/match.h \
	include/graft/model.h \
	include/graft/op.h \
	include/graft/output.h \
	include/graft/parallel.h \
	include/graft/pass.h \
	include/graft/patch.h \
	include/graft/pipeline.h \
	include/graft/plugin.h \
	include/graft/runtime.h \
	include/graft/tensor.h \
	include/graft/type.h \
	include/graft/verify.h
