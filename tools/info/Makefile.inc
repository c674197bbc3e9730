graft_SOURCES += %D%/describe.c
