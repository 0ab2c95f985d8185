#include "runtime/memory/label.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct trailer {
  rt_label label; // a device's id is its identity, since ordinals differ between processes
  char signature[8];
} trailer;

#define SIGNATURE "Margay1"

CUresult rt_label_export(int file, rt_label label, int *exported) {
  rt_device *d;
  if (label.location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
    RT_TRY(rt_device_get(label.location.id, &d));
    label.location.id = d->identity;
  }
  trailer end = {label, SIGNATURE};
  bool is_labelled = file >= 0 && pwrite(file, &end, sizeof end, (off_t)label.size) == sizeof end;
  *exported = is_labelled ? fcntl(file, F_DUPFD_CLOEXEC, 0) : -1;
  if (*exported >= 0) return CUDA_SUCCESS;
  return rt_fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make a shareable handle: %s",
                 strerror(errno));
}

CUresult rt_label_read(int file, rt_label_kind kind, rt_label *label) {
  struct stat status;
  trailer end;
  off_t offset = fstat(file, &status) == 0 ? status.st_size - (off_t)sizeof end : -1;
  if (offset < 0 || pread(file, &end, sizeof end, offset) != sizeof end ||
      memcmp(end.signature, SIGNATURE, sizeof end.signature) != 0 || end.label.kind != kind ||
      end.label.size != (uint64_t)offset)
    return CUDA_ERROR_UNKNOWN; // as on a GPU
  *label = end.label;
  if (label->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CUDA_SUCCESS;
  const rt_device *d = rt_device_with_identity(label->location.id);
  if (!d) return CUDA_ERROR_INVALID_DEVICE;
  label->location.id = d->ordinal;
  return CUDA_SUCCESS;
}
