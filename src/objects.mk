BASE_C = init.o base/context.o base/simd.o base/sum.o base/threads.o r/call.o r/gpu.o r/values.o
BASE_CUDA = cuda/device.o

GBT_C =
GBT_CUDA =

# Causal discovery
LINGAM_C =
LINGAM_CUDA =

# Everything
C_OBJECTS = $(BASE_C) $(GBT_C) $(LINGAM_C)
CUDA_OBJECTS = $(BASE_CUDA) $(GBT_CUDA) $(LINGAM_CUDA)
