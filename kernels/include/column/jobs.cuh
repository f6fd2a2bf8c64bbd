// Launches whose work is a list of like tasks, each of which has the same number of CTAs.
#pragma once
#include "column/rows.cuh"

namespace warpfuse::column {

// A thread's task, and its number among the threads that share it.
template <class Task> struct Job {
  Task task;
  u32 thread, n_threads;

  WF_DEVICE Job(const u8* work, u32 n_jobs) {
    const u32 n_ctas = gridDim.x / n_jobs;
    task = reinterpret_cast<const Task*>(work)[blockIdx.x / n_ctas];
    thread = blockIdx.x % n_ctas * blockDim.x + threadIdx.x;
    n_threads = n_ctas * blockDim.x;
  }
};

}  // namespace warpfuse::column
