// Interprets a chain of functions. A thread takes a few neighbouring elements, and keeps the values
// that are still needed in slots of shared memory, which it alone uses.
#include <algorithm>

#include "kernels/cuda/array/map_functions.cuh"
#include "kernels/cuda/chained.cuh"
#include "kernels/cuda/positions.cuh"

namespace grt {
namespace {

// Input i starts in slot i.
struct Input {
  const void *data;
  uint8_t size, first_axis, rank;
  bool is_dense, is_repeated;  // Over the elements of any one thread.
};

struct alignas(8) Call {
  uint8_t function, from, to, result;
  uint8_t arguments[GRT_MAP_MAX_ARITY];
};

struct Program {
  void *out;
  uint32_t count;
  uint8_t out_size, input_count, call_count;
  Input inputs[GRT_MAP_MAX_INPUTS];
  Call calls[GRT_MAP_MAX_CALLS];
  Axis axes[GRT_CHAIN_MAX_AXES];
};

template <typename Word, int N>
__device__ Pack<Word, N> read(const Program &program, const Input &input, uint32_t first) {
  const auto offset_of = [&](uint32_t position) {
    return offset_along(program.axes + input.first_axis, input.rank, position);
  };
  const int32_t offset = offset_of(first);
  if (input.is_dense && first + N <= program.count) {
    if (input.size == 4) {
      return load_pack<N>(static_cast<const uint32_t *>(input.data) + offset).template as<Word>();
    }
    if (input.size == 2) {
      return load_pack<N>(static_cast<const uint16_t *>(input.data) + offset).template as<Word>();
    }
  }
  Pack<Word, N> words;
  words[0] = static_cast<Word>(grt_load_bits(input.data, input.size, offset));
#pragma unroll
  for (int i = 1; i < N; ++i) {
    words[i] = input.is_repeated || first + i >= program.count
                   ? words[0]
                   : static_cast<Word>(grt_load_bits(input.data, input.size, offset_of(first + i)));
  }
  return words;
}

template <typename Word, int N>
__device__ void write(const Program &program, uint32_t first, const Pack<Word, N> &words) {
  const auto write_all = [&](auto *out) {
    using T = std::remove_pointer_t<decltype(out)>;
    *reinterpret_cast<Pack<T, N> *>(out + first) = words.template as<T>();
  };
  if (first + N <= program.count) {
    if (program.out_size == 4) return write_all(static_cast<uint32_t *>(program.out));
    if (program.out_size == 2) return write_all(static_cast<uint16_t *>(program.out));
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (first + i < program.count)
      grt_store_bits(program.out, program.out_size, first + i, words[i]);
  }
}

template <typename Word, int N>
__global__ void run_program(const Program program) {
  extern __shared__ uint4 shared[];
  const auto slot = [&](int number) -> Pack<Word, N> & {
    return reinterpret_cast<Pack<Word, N> *>(shared)[number * blockDim.x + threadIdx.x];
  };
  await_earlier_work();
  const uint32_t first = thread_index() * N;
  if (first >= program.count) return;
#pragma unroll 1
  for (int i = 0; i < program.input_count; ++i) {
    slot(i) = read<Word, N>(program, program.inputs[i], first);
  }
  Pack<Word, N> result = {};
#pragma unroll 1
  for (int i = 0; i < program.call_count; ++i) {
    const Call call = program.calls[i];
    slot(call.result) = result =
        apply(static_cast<grt_map_function>(call.function), static_cast<grt_element>(call.from),
              static_cast<grt_element>(call.to), slot(call.arguments[0]), slot(call.arguments[1]),
              slot(call.arguments[2]));
  }
  write(program, first, result);
}

void plan_inputs(const grt_chain &chain, const void *const *data, size_t neighbours,
                 Program *program) {
  int axes = 0;
  for (size_t i = 0; i < chain.input_count; ++i) {
    const grt_layout &layout = *chain.layouts[i];
    const grt_axis innermost = grt_layout_axis(&layout, 0);
    const bool is_in_one_row = layout.rank <= 1 || innermost.extent % neighbours == 0;
    program->inputs[i] = {data[i],
                          static_cast<uint8_t>(grt_element_size(chain.elements[i])),
                          static_cast<uint8_t>(axes),
                          static_cast<uint8_t>(layout.rank),
                          is_in_one_row && innermost.stride == 1,
                          is_in_one_row && innermost.stride == 0};
    convert_axes(layout, program->axes + axes);
    axes += layout.rank;
  }
}

grt_element element_of(const grt_chain &chain, size_t value) {
  return value < chain.input_count ? chain.elements[value]
                                   : chain.calls[value - chain.input_count].element;
}

// Returns the number of slots.
size_t plan_calls(const grt_chain &chain, Program *program) {
  constexpr size_t kMostValues = GRT_MAP_MAX_INPUTS + GRT_MAP_MAX_CALLS;
  size_t last_readers[kMostValues] = {}, busy_until[kMostValues] = {};
  uint8_t slots[kMostValues];
  for (size_t i = 0; i < chain.call_count; ++i) {
    for (const uint8_t value : chain.calls[i].arguments) last_readers[value] = i;
  }
  size_t slot_count = chain.input_count;
  for (uint8_t i = 0; i < slot_count; ++i) slots[i] = i, busy_until[i] = last_readers[i];
  for (size_t i = 0; i < chain.call_count; ++i) {
    const grt_map_call &call = chain.calls[i];
    uint8_t slot = 0;
    while (busy_until[slot] > i) ++slot;
    slots[chain.input_count + i] = slot;
    busy_until[slot] = last_readers[chain.input_count + i];
    slot_count = std::max<size_t>(slot_count, slot + 1);
    program->calls[i] = {
        static_cast<uint8_t>(call.function),
        static_cast<uint8_t>(element_of(chain, call.arguments[GRT_MAP_MAX_ARITY - 1])),
        static_cast<uint8_t>(call.element),
        slot,
        {slots[call.arguments[0]], slots[call.arguments[1]], slots[call.arguments[2]]}};
  }
  return slot_count;
}

template <typename Word, int N>
cudaError_t map(const grt_chain &chain, const void *const *inputs, void *out, void *stream) {
  Program program = {
      out, static_cast<uint32_t>(chain.count),
      static_cast<uint8_t>(grt_element_size(chain.calls[chain.call_count - 1].element)),
      static_cast<uint8_t>(chain.input_count), static_cast<uint8_t>(chain.call_count)};
  plan_inputs(chain, inputs, N, &program);
  const size_t thread_bytes = plan_calls(chain, &program) * sizeof(Pack<Word, N>);
  Grid grid = thread_for_each(ceil_div(chain.count, N), thread_bytes <= 256 ? 128 : 32);
  grid.shared_bytes = thread_bytes * grid.threads;
  return launch_chained(run_program<Word, N>, grid, stream, program);
}

}  // namespace
}  // namespace grt

grt_launch_result grt_cuda_map(const grt_chain *chain, const void *const *inputs, void *out,
                               void *stream) {
  // Few elements are done soonest with a thread for each.
  bool is_wide = chain->count < 1 << 15;
  for (size_t i = 0; i < chain->input_count + chain->call_count; ++i) {
    is_wide |= grt_element_size(grt::element_of(*chain, i)) == 8;
  }
  return grt::finish(
      (is_wide ? grt::map<uint64_t, 1> : grt::map<uint32_t, 4>)(*chain, inputs, out, stream));
}
