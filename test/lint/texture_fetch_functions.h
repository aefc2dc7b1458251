// Lets clang-tidy 14 read CUDA 13. Clang includes a header of this name, which the toolkit no
// longer has, so this is also the place to declare the intrinsics that Clang does not know.
template <typename T> __device__ T __ldca(const T *address);
template <typename T> __device__ T __ldcg(const T *address);
template <typename T> __device__ T __ldcs(const T *address);
template <typename T> __device__ T __ldcv(const T *address);
template <typename T> __device__ void __stcg(T *address, T value);
template <typename T> __device__ void __stcs(T *address, T value);
