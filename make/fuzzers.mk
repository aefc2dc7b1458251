# The fuzzers. libFuzzer comes with Clang, so they have objects of their own.
FUZZERS := $(patsubst test/%.c,build/%,$(filter-out %/fuzz.c,$(wildcard test/fuzz/*.c)))
FUZZ_OBJS := $(addprefix build/fuzz/objects/,$(PORTABLE_OBJS) test/fuzz/fuzz.o \
	test/harness/reference_tokenizer.o test/harness/sample_calls.o)
FUZZ_COMPILE = clang -std=gnu11 -D_GNU_SOURCE -Isrc -Itest -O1 -g -ffp-contract=off -MMD -MP \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

build/fuzz/objects/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -c -o $@ $<

$(FUZZERS): build/fuzz/%: build/fuzz/objects/test/fuzz/%.o $(FUZZ_OBJS)
	$(FUZZ_COMPILE) -o $@ $^ -licuuc -lm

.PHONY: fuzzers
fuzzers: $(FUZZERS)

-include $(FUZZ_OBJS:.o=.d) $(wildcard build/fuzz/objects/test/fuzz/*.d)
