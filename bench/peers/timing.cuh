// What the CUDA peers share: timing with the L2 cache flushed, checks, and seeded data.
#pragma once
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "flush.cuh"

inline void require(bool holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

inline void ok(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

template <class T> T* allocate(size_t count) {
  T* memory;
  ok(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <class T> T* upload(const std::vector<T>& values) {
  T* memory = allocate<T>(values.size());
  ok(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

template <class T> std::vector<T> download(const T* memory, size_t count) {
  std::vector<T> values(count);
  ok(cudaMemcpy(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

template <class T> std::vector<T> uniform(size_t count, double low, double high) {
  std::vector<T> values(count);
  for (T& value : values) value = low + (high - low) * drand48();
  return values;
}

template <class Launch> double median_seconds(Launch launch) {
  constexpr size_t JUNK = (256 << 20) / sizeof(int4);
  static int4* junk = upload(std::vector<int4>(JUNK));
  cudaEvent_t start, stop;
  ok(cudaEventCreate(&start));
  ok(cudaEventCreate(&stop));
  launch();
  std::vector<float> milliseconds(15);
  for (float& time : milliseconds) {
    flush_by_reading<<<2048, 256>>>(junk, JUNK);
    ok(cudaEventRecord(start));
    launch();
    ok(cudaEventRecord(stop));
    ok(cudaEventSynchronize(stop));
    ok(cudaEventElapsedTime(&time, start, stop));
  }
  ok(cudaGetLastError());
  std::sort(milliseconds.begin(), milliseconds.end());
  return 1e-3 * milliseconds[milliseconds.size() / 2];
}
