// The program's memory, and the copies that the scheduler keeps of it. "Current" is as of the
// latest job that has been planned.
#pragma once

#include "device/auto/jobs.h"

typedef enum auto_buffer_kind {
  AUTO_PRIVATE, // only jobs see it, so it can be anywhere
  AUTO_PINNED,  // both places and the host use the same bytes
  AUTO_MANAGED, // likewise, but the bytes move slowly when another one touches them
  AUTO_OPAQUE,  // virtual memory or an array, which stays at home
} auto_buffer_kind;

enum { AUTO_MOST_COPIES = 4 };

typedef struct auto_copy {
  uint64_t address; // 0 for none
  auto_place place;
  bool is_current;
  device_ticket writer;
  auto_tickets readers; // since then
} auto_copy;

struct auto_buffer {
  uint64_t address, bytes;
  auto_buffer_kind kind;
  device_module *module; // whose variable this is, or NULL. A variable has one copy in each place.
  uint32_t symbol;
  auto_copy copies[AUTO_MOST_COPIES]; // the first is at `address`
  auto_place last_user;               // where a kernel last had it
  bool is_displaced;                  // jobs may be using other copies, or moving them
  bool is_owned;                      // the first copy is released with the others
  LIST_ENTRY(auto_buffer) link;
};

// Allocations are this much longer than asked, so the end of one is not the start of the next.
enum { AUTO_PADDING = 8 };

auto_buffer *auto_buffer_add(auto_device *a, uint64_t address, uint64_t bytes,
                             auto_buffer_kind kind);
// Its memory is released when no job uses it.
void auto_buffer_remove(auto_device *a, auto_buffer *buffer);
void auto_free_idle_buffers(auto_device *a);
// Releases what renaming has left unused at home.
void auto_drop_spare_copies(auto_device *a);
// The buffer that an address is in or at the end of, or NULL.
auto_buffer *auto_buffer_find(const auto_device *a, uint64_t address);

// The rest is for private buffers.

// A current copy in that place, or NULL.
auto_copy *auto_current_copy(auto_buffer *buffer, auto_place place);
// One in that place if possible.
auto_copy *auto_nearest_copy(auto_buffer *buffer, auto_place place);
// A copy in that place that is not current, new if `wants_idle` and all are in use. NULL if there
// is no room.
auto_copy *auto_spare_copy(auto_device *a, auto_buffer *buffer, auto_place place, bool wants_idle);
// Plans a job that makes `to` current.
void auto_move(auto_device *a, auto_buffer *buffer, auto_copy *to);
// Makes `job` follow the moves that leave each buffer at its own address, and nowhere else.
void auto_settle_all(auto_job *job);

// These make `job` follow what it must, and note the use.
void auto_read(auto_job *job, auto_copy *copy);
void auto_write(auto_job *job, auto_buffer *buffer, auto_copy *copy);
// When the jobs that read a copy are expected to end, leaving out those that take at least `share`
// of `place`: a job of that size would wait for them anyway.
double auto_readers_finish(const auto_device *a, const auto_copy *copy, auto_place place,
                           double share);
