// The interface to a device's memory and streams.
//
// Ordering. Every stream that a device creates is ordered, both ways, with its default stream, as
// CUDA's blocking streams are: work on the default stream starts after all that was queued before
// it on any of them, and holds up all that is queued later. Transfers go on the default stream, so
// they need no further ordering, and neither do other libraries that use it.
#ifndef GRT_DEVICE_DEVICE_H
#define GRT_DEVICE_DEVICE_H

#include <stddef.h>

#include "base/status.h"
#include "device/allocator.h"
#include "device/view.h"

// Of all device memory. Compiled operators assume up to 128 on the CPU and 256 on CUDA.
#define GRT_ALIGNMENT 256

typedef struct grt_stream_handle *grt_stream;  // a CUstream on CUDA
#define GRT_DEFAULT_STREAM ((grt_stream)NULL)

typedef struct grt_recording_handle *grt_recording;  // a CUgraphExec on CUDA
typedef grt_status (*grt_queue_work)(void *argument, grt_stream stream);

// All entries are thread-safe. Those that return nothing cannot fail and may run at any time.
typedef struct {
  // Fails with GRT_OUT_OF_MEMORY when the device is full. `bytes` is never 0.
  grt_status (*allocate)(grt_device *device, size_t bytes, void **out_data);
  void (*free)(grt_device *device, void *data);

  grt_status (*zero)(grt_device *device, void *data, size_t bytes, grt_stream stream);
  grt_status (*copy)(grt_device *device, void *to, const void *from, size_t bytes,
                     grt_stream stream);
  // From and to the host, on the default stream. They return once the host memory is done with.
  grt_status (*upload)(grt_device *device, void *to, const void *from, size_t bytes);
  grt_status (*download)(grt_device *device, void *to, const void *from, size_t bytes);
  // Waits for the default stream, and so for all the device's streams.
  grt_status (*synchronize)(grt_device *device);

  // The rest are NULL on a device whose work is done when the call returns.

  // Kernels can be launched on the calling thread between these two. Pairs may nest.
  grt_status (*enter)(grt_device *device);
  void (*leave)(grt_device *device);

  grt_status (*stream_create)(grt_device *device, grt_stream *out_stream);
  // Waits for the stream's work first.
  void (*stream_destroy)(grt_device *device, grt_stream stream);
  // Makes another library's stream wait for all that is queued so far.
  grt_status (*stream_follow)(grt_device *device, grt_stream foreign);

  // Notes what `work` queues on the stream it is given, without running any of it.
  grt_status (*record)(grt_device *device, grt_queue_work work, void *argument,
                       grt_recording *out_recording);
  grt_status (*replay)(grt_device *device, grt_recording recording, grt_stream stream);
  void (*recording_destroy)(grt_device *device, grt_recording recording);
} grt_device_ops;

// Lives as long as the process, so memory can be released in any order.
struct grt_device {
  const grt_device_ops *ops;
  grt_place place;
  grt_allocator allocator;
};

grt_device *grt_cpu_device(void);

// Starts the device at first use. The failure says why it is not there.
GRT_MUST_USE grt_status grt_device_open(grt_place place, grt_device **out_device);

// Copies between any two devices, in order with the default stream of each.
GRT_MUST_USE grt_status grt_device_transfer(grt_device *to_device, void *to,
                                            grt_device *from_device, const void *from,
                                            size_t bytes);

#endif
