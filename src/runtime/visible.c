#include "runtime/visible.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/attributes.h"

enum { NO_DEVICE = -1 };

static bool starts_uuid(const char *item, size_t length, int identity) {
  CUuuid uuid = rt_device_uuid(identity);
  char text[48] = "GPU", *end = text + strlen(text);
  for (unsigned i = 0; i < sizeof uuid.bytes; i++) {
    bool starts_group = i % 2 == 0 && i != 2 && i <= 10;
    end += sprintf(end, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid.bytes[i]);
  }
  return length > strlen("GPU-") && strncasecmp(item, text, length) == 0;
}

// An item starts with a number, or is as much of a UUID as tells one device from the others.
static int identity_of(const char *item, size_t length, unsigned count) {
  char *end;
  unsigned long number = strtoul(item, &end, 10);
  if (end != item) return number < count ? (int)number : NO_DEVICE;
  int found = NO_DEVICE;
  for (int identity = 0; identity < (int)count; identity++) {
    if (!starts_uuid(item, length, identity)) continue;
    if (found != NO_DEVICE) return NO_DEVICE;
    found = identity;
  }
  return found;
}

unsigned rt_visible_devices(const char *choice, unsigned count, int identities[RT_MAX_DEVICES],
                            diag *error) {
  if (!choice) {
    for (unsigned i = 0; i < count; i++) identities[i] = (int)i;
    return count;
  }
  unsigned listed = 0, taken = 0;
  // The list ends at the first item that names no device.
  for (const char *item = choice;; item++) {
    size_t length = strcspn(item, ",");
    int identity = identity_of(item, length, count);
    if (identity == NO_DEVICE) break;
    if (taken >> identity & 1) {
      diag_fail(error, "CUDA_VISIBLE_DEVICES='%s' names device %d twice", choice, identity);
      return 0;
    }
    taken |= 1U << identity;
    identities[listed++] = identity;
    item += length;
    if (!*item) break;
  }
  if (!listed)
    diag_fail(error,
              "CUDA_VISIBLE_DEVICES='%s' hides every device; unset it, or name one from 0 to %u",
              choice, count - 1);
  return listed;
}
