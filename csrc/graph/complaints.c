#include "graph/complaints.h"

#include "ops/complaint.h"

grt_status grt_complaints_create(const grt_program *program, grt_complaints *out_complaints) {
  *out_complaints = (grt_complaints){0};
  for (size_t i = 0; i < program->graph.node_count; i++) {
    if (program->ops[i].may_complain) {
      return grt_storage_create(program->gpu, sizeof(grt_complaint), GRT_TO_DEVICE,
                                &out_complaints->storage);
    }
  }
  return GRT_OK;
}

grt_status grt_complaints_clear(grt_complaints *complaints) {
  const grt_storage *storage = complaints->storage;
  const bool was_used = complaints->is_used;
  complaints->is_used = storage != NULL;
  if (!was_used || !storage) return GRT_OK;
  grt_device *gpu = storage->device;
  return gpu->ops->fill(gpu, storage->data, 0, sizeof(grt_complaint), GRT_DEFAULT_STREAM);
}

grt_status grt_complaints_hear(grt_complaints *complaints, const grt_program *program) {
  if (!complaints->storage) return GRT_OK;
  grt_device *gpu = program->gpu;
  grt_complaint complaint;
  GRT_TRY(gpu->ops->download(gpu, &complaint, complaints->storage->data, sizeof complaint));
  complaints->is_used = complaint.kind != GRT_NO_COMPLAINT;
  if (!complaints->is_used) return GRT_OK;
  return grt_status_within(grt_complaint_status(&complaint), "node '%s'",
                           program->graph.nodes[complaint.source].name);
}
