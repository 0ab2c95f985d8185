// Deciding where the program's work runs, on which copies, and after what.
#pragma once

#include "device/auto/buffers.h"

// Plans a job whose past has been planned, and releases it.
void auto_plan(auto_device *a, auto_job *job);

// For launch.c and transfer.c, which first set a job's place, `is_fence` and `is_untracked`.
void auto_plan_launch(auto_job *job);
void auto_plan_transfer(auto_job *job);
// Whether every job that is not tracked is in this one's past, so that its buffers may be moved.
bool auto_may_displace(auto_job *job);
// When the fences in its past are expected to end, or now.
double auto_earliest_start(const auto_job *job);
// A current copy in a place, planning a move if need be. NULL if there is no room.
auto_copy *auto_bring(auto_device *a, auto_buffer *buffer, auto_place place);
// An idle copy to write instead of `copy`, if that would let a job of this share start much sooner
// than after its readers. `ready` is when it could start otherwise. Or else `copy`.
auto_copy *auto_rename(const auto_job *job, auto_buffer *buffer, auto_copy *copy, double ready);
