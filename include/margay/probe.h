// For writing a probe: device functions that Margay calls from every kernel of a program, on any
// device. Each is a counter with a name, and returns what the calling thread adds to it.
//
//   MARGAY_AT_BRANCH(taken)(bool is_taken) { return is_taken; }
//
//   nvcc -ptx -rdc=true mine.cu
//   margay run --probes mine.ptx ./app
//
// The threads of a warp that reach a place together call together, so a probe may use
// __activemask() with votes and shuffles. It must not use a barrier.
#ifndef MARGAY_PROBE_H
#define MARGAY_PROBE_H

// (): at the start of each basic block.
#define MARGAY_AT_BLOCK(name) extern "C" __device__ unsigned margay_at_block_##name
// (bool is_taken): before each conditional branch.
#define MARGAY_AT_BRANCH(name) extern "C" __device__ unsigned margay_at_branch_##name
// (const void *address, unsigned bytes, bool writes): before each load, store and atomic operation
// on global memory.
#define MARGAY_AT_ACCESS(name) extern "C" __device__ unsigned margay_at_access_##name
// (unsigned long long cycles): as a thread leaves its kernel, with how long it ran. These are kept
// for each multiprocessor.
#define MARGAY_AT_EXIT(name) extern "C" __device__ unsigned margay_at_exit_##name

#endif
