#include "tvm/params.h"
#include "writer.h"

static const float weight[6] = {1, 2, 3, 4, 5, 6};

static writer start_file(void) {
  writer file = {0};
  put_u64(&file, 0xF7E58D4F05049CB7);
  put_u64(&file, 0);
  return file;
}

static writer sample(void) {
  writer file = start_file();
  PUT_STRINGS(&file, "weight", "empty", "flag");
  put_u64(&file, 3);
  put_tensor(&file, FLOATS(2, 3), weight, sizeof weight);
  put_tensor(&file, FLOATS(4, 0), "", 0);
  put_tensor(&file, (grt_view){.dtype = {GRT_UINT, 1, 1}}, "\1", 1);
  return file;
}

static grt_status read_params(uint8_t *data, size_t size) {
  grt_arena arena = {0};
  grt_tvm_params params;
  grt_status status = grt_tvm_params_read_file((grt_bytes){data, size}, &arena, &params);
  if (!status) touch_params(&params);
  grt_arena_release(&arena);
  return status;
}

static void tensors_are_read_in_place(void) {
  const writer file = sample();
  grt_arena arena = {0};
  grt_tvm_params params;
  CHECK_OK(grt_tvm_params_read_file(written(&file), &arena, &params));
  CHECK_EQ(params.count, 3);
  CHECK_STR_EQ(params.items[0].name, "weight");
  CHECK_OK(grt_view_expect(&FLOATS(2, 3), &params.items[0].view));
  CHECK(params.items[0].view.data == memmem(file.data, file.size, weight, sizeof weight));
  CHECK_OK(grt_view_expect(&FLOATS(4, 0), &params.items[1].view));
  CHECK_STR_EQ(params.items[2].name, "flag");
  CHECK_STR_EQ(grt_view_text(&params.items[2].view).chars, "bool ()");
  CHECK(params.items[2].view.data == &file.data[file.size - 1]);
  grt_arena_release(&arena);
}

static grt_status read_one(uint64_t count, grt_view like, size_t bytes) {
  writer file = start_file();
  PUT_STRINGS(&file, "weight");
  put_u64(&file, count);
  put_tensor(&file, like, weight, bytes);
  return read_copy(read_params, written(&file));
}

static void counts_and_sizes_must_agree(void) {
  CHECK_OK(read_one(1, FLOATS(5), 20));
  CHECK_FAILS(read_one(0, FLOATS(5), 20), GRT_BAD_FILE, "");
  CHECK_FAILS(read_one(2, FLOATS(5), 20), GRT_BAD_FILE, "");
  CHECK_FAILS(read_one(1, FLOATS(5), 16), GRT_BAD_FILE, "weight");
  CHECK_FAILS(read_one(1, FLOATS(5), 24), GRT_BAD_FILE, "weight");
  CHECK_FAILS(read_one(1, FLOATS(-1, -5), 20), GRT_BAD_FILE, "weight");
  CHECK_FAILS(read_one(1, FLOATS((1l << 62) + 5), 20), GRT_BAD_FILE, "weight");  // wraps to 20
}

static grt_status read_sample(void) {
  const writer file = sample();
  return read_copy(read_params, written(&file));
}

static void damage_gives_a_status(void) {
  const writer file = sample();
  check_truncations(read_params, written(&file));
  check_mutations(read_params, written(&file), 20000);
  check_out_of_memory(read_sample);
}

int main(void) {
  RUN(tensors_are_read_in_place);
  RUN(counts_and_sizes_must_agree);
  RUN(damage_gives_a_status);
  return check_exit_status();
}
