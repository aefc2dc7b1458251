# The CUDA form of the device operations, built when nvcc is found. NVCC= builds without it.
# The last build's nvcc is tried too, since `sudo make install` has another PATH.
CUDA_CHOICE := build/nvcc
NVCC ?= $(firstword $(shell command -v nvcc) \
	$(wildcard $(shell cat $(CUDA_CHOICE) 2>/dev/null) /usr/local/cuda/bin/nvcc))
CUDA_ARCHS ?= 75 80 86 89 90

ifneq ($(NVCC),)
CUDA_OBJS := $(patsubst %.cu,build/%.o,$(wildcard cuda/*.cu))
TIMER_CUDA_OBJS := build/test/timer/resident.o
CUDA_LIBS := -L$(dir $(realpath $(NVCC)))../lib64 -lcudart_static -lstdc++ -ldl -lrt
CUDA_DEFINE := -DTM_WITH_CUDA

# PTX for the last architecture lets the driver compile for newer cards.
NVCCFLAGS = -std=c++17 -O3 -lineinfo -Isrc -MMD -MP -Xfatbin -compress-all -Xcompiler -Wall \
	$(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS)) \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror)

$(CUDA_OBJS) $(TIMER_CUDA_OBJS): build/%.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) -c -o $@ $<

-include $(CUDA_OBJS:.o=.d)
endif

# What includes CUDA_DEFINE depends on this file, and so is rebuilt when nvcc comes or goes.
$(CUDA_CHOICE): FORCE
	$(call record,$(NVCC))
build/test/conformance/main.o build/test/timer/main.o: $(CUDA_CHOICE)
