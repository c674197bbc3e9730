templatedir = $(plugindir)/template
dist_template_DATA = %D%/Makefile %D%/model.onnxtxt

pass_templatedir = $(templatedir)/pass
dist_pass_template_DATA = %D%/pass/README.md %D%/pass/my-pass.c %D%/pass/my-pass.case

rules_templatedir = $(templatedir)/rules
dist_rules_template_DATA = %D%/rules/Makefile %D%/rules/README.md %D%/rules/my-pass.case %D%/rules/my-pass.rules.yaml

op_templatedir = $(templatedir)/op
dist_op_template_DATA = %D%/op/README.md %D%/op/model.onnxtxt %D%/op/my-pass.c %D%/op/my-pass.case

pack_templatedir = $(templatedir)/pack
dist_pack_template_DATA = %D%/pack/README.md %D%/pack/add-neg.c %D%/pack/add-neg.case %D%/pack/div-to-mul.c
dist_pack_template_DATA += %D%/pack/div-to-mul.case %D%/pack/passes.h %D%/pack/pipeline.case %D%/pack/pipeline.yaml
dist_pack_template_DATA += %D%/pack/plugin.c

python_templatedir = $(templatedir)/python
dist_python_template_DATA = %D%/python/README.md %D%/python/my-pass.py
