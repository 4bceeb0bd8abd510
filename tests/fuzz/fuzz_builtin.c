// The built-in nodes of a graph: each is made and, if it is small, run on tensors of its own.
#include "base/checked.h"
#include "graph/builtin_node.h"
#include "harness.h"
#include "kernels/cpu/isa.h"
#include "kernels/scalar.h"
#include "tvm/graph_json.h"

enum { MOST_TENSORS = 32, MOST_TENSOR_BYTES = 1 << 15, MOST_LOANS = 16, MOST_LOAN_BYTES = 1 << 23 };

// Every tensor and piece of scratch is an allocation, whose ends the sanitizer guards.
typedef struct {
  void *pieces[MOST_LOANS];
  size_t count;
} loans;

static grt_status lend(void *lender, size_t bytes, void **out_data) {
  loans *all = lender;
  REQUIRE(all->count < MOST_LOANS);
  if (bytes > MOST_LOAN_BYTES) return grt_fail(GRT_OUT_OF_MEMORY, "no such scratch");
  REQUIRE(posix_memalign(out_data, GRT_ALIGNMENT, bytes) == 0);
  all->pieces[all->count++] = *out_data;
  return GRT_OK;
}

// A tame input holds numbers that pass as indices and as thresholds, and a wild one any bits.
static void fill_input(const grt_view *view, bool is_tame, uint64_t *state) {
  const size_t size = grt_dtype_size(view->dtype);
  for (size_t i = 0; i < grt_view_elements(view); i++) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    const uint64_t bits = *state ^ *state >> 32;
    grt_store_bits(view->data, (int)size, i, is_tame ? bits % 4 - 2 : bits);
    if (is_tame && size == sizeof(float)) ((float *)view->data)[i] = (float)(bits % 256) / 255;
  }
}

// False if the run fails, as it may for what the inputs hold or for its size.
static bool run_over(grt_op op, const grt_node *node, grt_view *const *tensors, int filler) {
  for (size_t i = node->input_count; i < node->operand_count; i++) {
    memset(tensors[i]->data, filler, grt_view_bytes(tensors[i]));
  }
  loans lent = {0};
  grt_scratch scratch = {.lend = lend, .lender = &lent};
  grt_run_context context = {.threads = 1, .host_scratch = &scratch};
  grt_status status = op.run(op.self, tensors, node->operand_count, &context);
  while (lent.count) free(lent.pieces[--lent.count]);
  if (!status) return true;
  const grt_code code = grt_status_code(status);
  REQUIRE(code == GRT_OUT_OF_RANGE || code == GRT_BAD_ARGUMENT || code == GRT_OUT_OF_MEMORY);
  grt_status_free(status);
  return false;
}

// The outputs must not depend on what they held before.
static void run_repeatedly(grt_op op, const grt_node *node, grt_view *const *tensors) {
  if (!run_over(op, node, tensors, 0x11)) return;
  for (size_t i = node->input_count; i < node->operand_count; i++) {
    const size_t bytes = grt_view_bytes(tensors[i]);
    uint8_t *before = copy_of(tensors[i]->data, bytes);
    REQUIRE(run_over(op, node, tensors, 0x22 + (int)i));
    REQUIRE(memcmp(before, tensors[i]->data, bytes) == 0);
    free(before);
  }
}

static void try_node(grt_graph *graph, const grt_node *node, uint64_t seed) {
  grt_op op = {0};
  if (!accepted(grt_builtin_node_resolve(graph, node, NULL, NULL, &op))) return;
  const size_t count = node->operand_count;
  if (!op.run || count > MOST_TENSORS) return;
  grt_view views[MOST_TENSORS], *tensors[MOST_TENSORS];
  for (size_t i = 0; i < count; i++) {
    views[i] = graph->values[node->operands[i]].view;
    tensors[i] = &views[i];
    if (grt_view_bytes(&views[i]) > MOST_TENSOR_BYTES) return;
  }
  for (size_t i = 0; i < count; i++) REQUIRE(views[i].data = malloc(grt_view_bytes(&views[i])));
  for (int is_tame = 0; is_tame <= 1; is_tame++) {
    for (size_t i = 0; i < grt_lesser(node->input_count, count); i++)
      fill_input(&views[i], is_tame, &seed);
    run_repeatedly(op, node, tensors);
  }
  for (size_t i = 0; i < count; i++) free(views[i].data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size_t isa = size % 3;
  while (!grt_cpu_isa_supported(isa)) isa--;
  REQUIRE(grt_cpu_isa_select(grt_cpu_isa_supported(isa)));
  grt_graph graph = {0};
  const int64_t *storage_ids = NULL;
  if (accepted(grt_tvm_graph_read((grt_bytes){data, size}, &graph, &storage_ids)) &&
      accepted(grt_graph_check(&graph))) {
    for (size_t i = 0; i < graph.value_count; i++) graph.values[i].view.place.type = GRT_CPU;
    for (size_t i = 0; i < graph.node_count; i++) {
      if (graph.nodes[i].kind == GRT_NODE_BUILTIN) try_node(&graph, &graph.nodes[i], size);
    }
  }
  grt_graph_release(&graph);
  return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

// From the word `first` to the word `end`. It is empty if either is missing.
static grt_bytes part_between(const uint8_t *data, size_t size, const char *first,
                              const char *end) {
  const uint8_t *start = memmem(data, size, first, strlen(first));
  const uint8_t *stop =
      start ? memmem(start, size - (size_t)(start - data), end, strlen(end)) : NULL;
  return (grt_bytes){start, stop ? (size_t)(stop - start) : 0};
}

static bool lies_in(grt_bytes part, const uint8_t *at) {
  return part.size && at >= part.data && at < part.data + part.size;
}

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

// Changing bytes hardly ever leaves shapes that fit together. So half the time, one small number
// is replaced in all the shapes or in none, and in some of the attributes.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  static const char *const numbers[] = {
      "0",   "1",   "2",    "3",     "4",          "5",          "6",
      "7",   "8",   "9",    "16",    "17",         "33",         "65",
      "130", "600", "1025", "65536", "2147483647", "4294967296", "281474976710656"};
  if (rand_r(&seed) % 2) return LLVMFuzzerMutate(data, size, most);
  const char *old = numbers[(size_t)rand_r(&seed) % 10],
             *new = numbers[(size_t)rand_r(&seed) % GRT_COUNT_OF(numbers)];
  uint8_t *text = copy_of(data, size);
  const grt_bytes shapes = part_between(text, rand_r(&seed) % 4 ? size : 0, "list_shape", "dltype");
  const grt_bytes attributes = part_between(text, size, "graphrt_builtin", "\"inputs\"");
  size_t length = 0;
  for (size_t i = 0; i < size && length + strlen(new) <= most; i++) {
    const bool is_old = text[i] == (uint8_t)*old && i > 0 && i + 1 < size &&
                        !is_digit(text[i - 1]) && !is_digit(text[i + 1]);
    if (is_old &&
        (lies_in(shapes, text + i) || (lies_in(attributes, text + i) && rand_r(&seed) % 2))) {
      for (const char *digit = new; *digit; digit++) data[length++] = (uint8_t)*digit;
    } else {
      data[length++] = text[i];
    }
  }
  free(text);
  return length;
}
