# The default pipeline, with the passes of this folder where their run_after and run_before allow.
extends: simplify
plugin_path: [.]
passes: [my-pass-add-neg, my-pass-div-to-mul]
