// What launches and moves are expected to take, in seconds.
#pragma once

#include "device/auto/jobs.h"

// A kernel that keeps this share of a place's processors busy leaves no room worth having.
#define AUTO_WIDE 0.5

typedef struct auto_utilisation auto_utilisation;

// For the launches of one kernel that are of about one size.
struct auto_estimate {
  auto_estimate *next;
  uint32_t size_class, threads;
  double guess[AUTO_PLACES], seconds[AUTO_PLACES], share[AUTO_PLACES];
  uint32_t launches[AUTO_PLACES], samples[AUTO_PLACES];
  // What would have been saved by running there, had that not needed moves or compiling. Once this
  // is well over their cost, they are paid for; each time that takes twice as much.
  double regret[AUTO_PLACES];
  uint32_t switches;
  double seconds_in_line;  // spent at home waiting for room, though the data was ready
  auto_utilisation *probe; // or NULL
};

// The launch still has the scheduler's kernel.
auto_estimate *auto_estimate_for(auto_device *a, const device_launch *launch);
// Whether a launch that is about to be planned should be timed.
bool auto_wants_sample(const auto_estimate *estimate, auto_place place);
// A timed launch is done.
void auto_learn(const auto_job *job);
void auto_forget_estimates(device_kernel *kernel);

double auto_move_seconds(const auto_device *a, uint64_t bytes, auto_place from, auto_place to);
// Of making a copy's memory, and of a kernel's first launch away.
double auto_allocation_seconds(const auto_device *a, uint64_t bytes, auto_place place);
double auto_compile_seconds(const auto_device *a, const device_kernel *kernel);
