# The compiler, the sanitizers, and what keeps the objects of two configurations from mixing.

# PGXS names the tools that built PostgreSQL, which conda's packages, for one, do not bring along.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
AR = ar
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS)) # new in GCC 14
endif

# PostgreSQL's -fwrapv would hide signed overflow.
SANITIZER_FLAGS_address = -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all -fno-wrapv
SANITIZER_FLAGS_thread = -fsanitize=thread
ifneq ($(SANITIZE),)
override CFLAGS += -g -fno-omit-frame-pointer \
	$(or $(SANITIZER_FLAGS_$(SANITIZE)),$(error SANITIZE must be address or thread))
endif

# $(call record,TEXT) writes the target only if its text differs, so that what depends on it is
# made again exactly when the text changes.
record = @mkdir -p $(@D) && echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@

CONFIGURATION = build/configuration
$(CONFIGURATION): FORCE
	$(call record,$(VERSION) $(includedir_server) $(SANITIZE))
$(OBJS): $(CONFIGURATION)

.PHONY: FORCE
