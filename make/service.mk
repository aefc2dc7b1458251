# The program that owns the GPU. Without nvcc it can only serve the CPU form, for tests.
SERVICE = build/pg_textmine_service
SERVICE_OBJS := $(patsubst %.c,build/%.o,$(wildcard src/device/service/*.c))

$(SERVICE_OBJS): build/%.o: %.c $(CUDA_CHOICE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE $(CUDA_DEFINE) -Isrc -c -o $@ $<

$(SERVICE): $(SERVICE_OBJS) $(CUDA_OBJS) build/libtextmine.a
	$(CC) $(CFLAGS) -o $@ $^ $(CUDA_LIBS) -lm

build/conformance build/unit-tests build/timer: | $(SERVICE)

ifneq ($(PGXS),)
all: $(SERVICE)
install: install-service
uninstall: uninstall-service

.PHONY: install-service uninstall-service
install-service: $(SERVICE)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $(SERVICE) '$(DESTDIR)$(bindir)'

uninstall-service:
	rm -f '$(DESTDIR)$(bindir)/$(notdir $(SERVICE))'
endif

-include $(SERVICE_OBJS:.o=.d)
$(SERVICE_OBJS): $(CONFIGURATION)
