// CUB's sum, scan and select, and a plain copy. Usage: cub sum|scan|copy f32|f64 LENGTH, or cub select SHARE LENGTH
#include <cmath>
#include <cub/cub.cuh>
#include <string>

#include "timing.cuh"

constexpr size_t SCRATCH_BYTES = 64 << 20;

template <class T> struct Below {
  T threshold;
  __device__ bool operator()(T value) const { return value < threshold; }
};

template <class T> double seconds_for(const std::string& operation, int length, T share) {
  const auto values = uniform<T>(length, 0, 1);
  T *in = upload(values), *out = allocate<T>(length);
  char* scratch = allocate<char>(SCRATCH_BYTES);
  size_t room = SCRATCH_BYTES;
  double total = 0;
  for (T value : values) total += value;
  const auto holds_total = [&](const T* place) {
    require(fabs(download(place, 1)[0] / total - 1) < 1e-4, "a wrong sum");
  };

  if (operation == "copy")
    return median_seconds([&] { ok(cudaMemcpyAsync(out, in, length * sizeof(T), cudaMemcpyDeviceToDevice)); });
  if (operation == "select") {
    int* count = allocate<int>(1);
    const double seconds =
        median_seconds([&] { ok(cub::DeviceSelect::If(scratch, room, in, out, count, length, Below<T>{share})); });
    std::vector<T> kept;
    std::copy_if(values.begin(), values.end(), std::back_inserter(kept), [&](T value) { return value < share; });
    require(download(out, download(count, 1)[0]) == kept, "a wrong selection");
    return seconds;
  }
  if (operation == "sum") {
    // The default sum already repeats its bits.
    const double seconds = median_seconds([&] { ok(cub::DeviceReduce::Sum(scratch, room, in, out, length)); });
    holds_total(out);
    return seconds;
  }
  double seconds = median_seconds([&] { ok(cub::DeviceScan::InclusiveSum(scratch, room, in, out, length)); });
  holds_total(out + length - 1);
#if CUB_VERSION >= 300500
  // The repeatable scan allocates from the stream's pool, which is told to keep its memory.
  cudaMemPool_t pool;
  unsigned long long keep = ~0ull;
  ok(cudaDeviceGetDefaultMemPool(&pool, 0));
  ok(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  const auto repeatable = cuda::execution::require(cuda::execution::determinism::run_to_run);
  seconds = std::min(seconds, median_seconds([&] { ok(cub::DeviceScan::InclusiveSum(in, out, length, repeatable)); }));
  holds_total(out + length - 1);
#else
  fprintf(stderr, "CUB %d has no repeatable scan; pip install cuda-cccl for the newest\n", CUB_VERSION);
#endif
  return seconds;
}

int main(int, char** arguments) {
  const std::string operation = arguments[1], kind = arguments[2];
  const int length = atoi(arguments[3]);
  printf("%.9g\n", kind == "f64" ? seconds_for<double>(operation, length, 0)
                                 : seconds_for<float>(operation, length, atof(kind.c_str())));
}
