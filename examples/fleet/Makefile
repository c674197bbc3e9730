PRECISION = half
OUT = out/$(PRECISION)

$(OUT)/stamp:
	graft run models --exclude drafts/ --out-dir $(OUT) -j 0 --resume \
	    -p fleet.yaml --param precision=$(PRECISION) --input-shape image:1,1,4,4 \
	    --compare --input '{dir}/{stem}.npz' \
	    --report $(OUT)/report.jsonl --depfile $(OUT)/stamp.d --depfile-target $@
	touch $@

-include $(OUT)/stamp.d
