# The C tests. They link the extension's own objects, and no PostgreSQL.
test_objects = $(patsubst %.c,build/%.o,$(wildcard test/harness/*.c test/$(1)/*.c))

build/test/%.o: test/%.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE $(CUDA_DEFINE) -Isrc -Itest -c -o $@ $<

build/unit-tests: $(call test_objects,unit) build/libtextmine.a
	$(CC) $(CFLAGS) -o $@ $^ -licuuc -lm

build/conformance: $(call test_objects,conformance) $(CUDA_OBJS) build/libtextmine.a
	$(CC) $(CFLAGS) -o $@ $^ $(CUDA_LIBS) -lm

-include $(wildcard build/test/*/*.d)
