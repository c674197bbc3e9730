pass_LTLIBRARIES += %D%/attention-fuse.la
%C%_attention_fuse_la_SOURCES = %D%/attention-fuse.c %D%/attention-broadcast.c %D%/attention-broadcast.h
%C%_attention_fuse_la_SOURCES += %D%/attention-operands.c %D%/attention-operands.h %D%/heads.c %D%/heads.h
%C%_attention_fuse_la_SOURCES += %D%/masked-rows.c %D%/masked-rows.h %D%/scores.c %D%/scores.h
%C%_attention_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/rotary-fuse.la
%C%_rotary_fuse_la_SOURCES = %D%/rotary-fuse.c %D%/heads.c %D%/heads.h %D%/pairs.c %D%/pairs.h
%C%_rotary_fuse_la_LDFLAGS = $(pass_flags)
