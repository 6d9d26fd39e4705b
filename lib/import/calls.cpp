#include "import/calls.h"

#include <algorithm>
#include <numeric>

#include "ops/axis_order.h"

namespace dnnbench {
namespace {

Dims usual_order(std::size_t rank, bool channels_last) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (channels_last && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

// Axes of size 1 leave the order open, so the usual ones come first.
std::vector<Dims> orders_of(const std::vector<Operand>& tensors) {
  const std::size_t rank = tensors.front().dims.size();
  if (rank < 3 || rank > 5) inexpressible(fmt::format("an image with {} axes", rank));
  std::vector<Dims> orders{usual_order(rank, false), usual_order(rank, true)};
  for (Dims order = orders.front(); std::ranges::next_permutation(order).found;)
    orders.push_back(order);
  std::erase_if(orders, [&](const Dims& order) {
    return !std::ranges::all_of(tensors,
                                [&](const Operand& one) { return one.is_stored_as(order); });
  });
  if (orders.empty() && tensors.size() == 1)
    inexpressible("a tensor with gaps between its elements");
  if (orders.empty()) {
    for (const Operand& one : tensors) orders_of({one});
    inexpressible("an input and an output in different layouts");
  }
  return orders;
}

std::string lettered(std::string_view letters, const Dims& sizes) {
  if (sizes.size() > letters.size()) inexpressible("a tensor with over three spatial axes");
  std::string text;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    text += fmt::format("{}{}", letters[letters.size() - sizes.size() + i], sizes[i]);
  return text;
}

struct Ends {
  std::int64_t pad = 0;
  std::int64_t output_pad = 0;
};

// The trailing padding that gives the output's size; equal to the leading one where that does.
Ends derive_ends(const Sliding& window, std::size_t i, std::int64_t extent) {
  const std::int64_t begin = window.pad_begin[i];
  const std::int64_t stride = window.stride[i];
  if (window.transposed) {
    const std::int64_t exact = (window.input[i] - 1) * stride + extent - begin - window.output[i];
    const std::int64_t pad = exact <= begin && begin - exact < stride ? begin : std::max(exact, 0L);
    return {pad, pad - exact};
  }
  const std::int64_t least = (window.output[i] - 1) * stride + extent - begin - window.input[i];
  return {least <= begin && begin - least < stride ? begin : std::max(least, 0L)};
}

// A matrix's rows are contiguous, or else its columns.
struct Storage {
  bool transposed;
  std::int64_t leading;
};

Storage storage_of(const Operand& matrix) {
  const std::int64_t rows = matrix.dims.rbegin()[1];
  const std::int64_t columns = matrix.dims.back();
  const std::int64_t down = matrix.strides.rbegin()[1];
  const std::int64_t across = matrix.strides.back();
  if (across == 1 && down >= columns) return {false, down};
  if (down == 1 && across >= rows) return {true, across};
  if ((across == 1 || columns == 1) && (rows == 1 || down >= columns))
    return {false, rows == 1 ? columns : down};
  if (rows == 1 && across > 0) return {true, across};
  inexpressible("a matrix with neither rows nor columns contiguous");
}

// 1 for a matrix that the whole batch shares.
std::int64_t stored_batch(const Operand& matrix) {
  std::int64_t count = 1;
  for (std::size_t i = 0; i + 2 < matrix.dims.size(); ++i)
    count = checked_product(count, matrix.strides[i] == 0 ? 1 : matrix.dims[i]);
  return count;
}

void require_packed_batch(const Operand& matrix) {
  const Storage storage = storage_of(matrix);
  std::int64_t pitch =
      checked_product(storage.leading, matrix.dims.rbegin()[storage.transposed ? 0 : 1]);
  for (std::size_t i = matrix.dims.size() - 2; i-- > 0;) {
    if (matrix.dims[i] == 1 || matrix.strides[i] == 0) continue;
    if (matrix.strides[i] != pitch) inexpressible("a batch whose matrices are not back to back");
    pitch = checked_product(pitch, matrix.dims[i]);
  }
}

}  // namespace

Operand Operand::dense(std::string type, Dims dims, const Dims& order) {
  if (!std::ranges::is_permutation(order, usual_order(dims.size(), false)))
    throw InputError("a layout does not list each axis of its tensor once");
  Dims strides(dims.size());
  std::int64_t pitch = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    strides.begin()[order[i]] = pitch;
    pitch = checked_product(pitch, dims.begin()[order[i]]);
  }
  return {std::move(type), std::move(dims), std::move(strides)};
}

Operand Operand::dense(std::string type, Dims dims, bool channels_last) {
  const Dims order = usual_order(dims.size(), channels_last);
  return dense(std::move(type), std::move(dims), order);
}

bool Operand::is_stored_as(const Dims& order) const {
  if (strides.size() != dims.size() || order.size() != dims.size())
    throw InputError("its tensors differ in their number of axes");
  std::int64_t pitch = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    if (dims.begin()[order[i]] != 1 && strides.begin()[order[i]] != pitch) return false;
    pitch = checked_product(pitch, dims.begin()[order[i]]);
  }
  return true;
}

Operand Operand::transposed() const {
  Operand matrix = *this;
  std::swap(matrix.dims.rbegin()[0], matrix.dims.rbegin()[1]);
  std::swap(matrix.strides.rbegin()[0], matrix.strides.rbegin()[1]);
  return matrix;
}

Dims Operand::spatial() const {
  return dims.size() > 2 ? Dims(dims.begin() + 2, dims.end()) : Dims{};
}

std::int64_t Operand::elements() const {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1},
                         [](std::int64_t a, std::int64_t b) { return checked_product(a, b); });
}

std::string problem_line(std::string_view family, Strings pieces) {
  std::erase(pieces, "");
  return fmt::format("{} {}", family, join(pieces, ","));
}

std::string post_text(Strings steps) {
  std::erase(steps, "");
  return if_set(!steps.empty(), "post=" + join(steps, "+"));
}

Strings blend_steps(float alpha, float beta) {
  return {if_set(alpha != 1, fmt::format("scale:{}", alpha)),
          if_set(beta != 0, fmt::format("add:{}", beta))};
}

std::string types_text(const std::string& a, const std::string& b, const std::string& output,
                       const std::string& sums, bool tf32) {
  if (a != b) inexpressible(fmt::format("a product of {} and {}", a, b));
  return (tf32 && a == "f32" ? "tf32" : a) + if_set(output != a, ",out=" + output) +
         if_set(is_among(sums, {"f16", "bf16", "fast"}), ",acc=" + sums);
}

std::string image_shape(const Dims& dims) {
  if (dims.size() < 2) inexpressible("a tensor without channels");
  return fmt::format("n{}c{}{}", dims[0], dims[1],
                     dims.size() == 2 ? "w1" : lettered("dhw", {dims.begin() + 2, dims.end()}));
}

std::string layout_text(const Dims& order, std::string_view leading) {
  const std::string axes = axis_letters(leading, order.size() - 2);
  std::string text;
  for (const std::int64_t axis : order) text += axes.begin()[axis];
  return text;
}

std::string layout_of(const std::vector<Operand>& images) {
  return layout_text(orders_of(images).front());
}

std::string Sliding::text() const {
  const std::size_t rank = input.size();
  for (const Dims* list : {&taps, &stride, &pad_begin, &pad_end, &dilation, &output}) {
    const bool optional = list == &dilation || list == (pad_end.empty() ? &pad_end : &output);
    if (list->size() != rank && !(optional && list->empty()))
      throw InputError("its window and its input differ in their number of axes");
  }
  std::array<Strings, 4> lists;
  for (std::size_t i = 0; i < rank; ++i) {
    if (pad_begin[i] < 0) inexpressible("negative padding");
    if (stride[i] < 1 || taps[i] < 1) throw InputError("a stride or a window of 0 is not valid");
    const std::int64_t spacing = dilation.empty() ? 1 : dilation[i];
    const std::int64_t extent = checked_product(taps[i] - 1, spacing) + 1;
    const Ends ends = pad_end.empty() ? derive_ends(*this, i, extent) : Ends{pad_end[i]};
    const std::int64_t room = input[i] + pad_begin[i] + ends.pad - extent;
    if (!transposed && !output.empty() && room >= 0 && room / stride[i] + 1 != output[i]) {
      if (pad_end.empty()) inexpressible("an output that leaves out the input's last windows");
      throw InputError("its output has a size of {} where its window gives {}", output[i],
                       room / stride[i] + 1);
    }
    lists[0].push_back(fmt::format("{}:{}", pad_begin[i], ends.pad));
    lists[1].push_back(std::to_string(stride[i]));
    lists[2].push_back(std::to_string(spacing));
    lists[3].push_back(std::to_string(ends.output_pad));
  }
  const bool dilated = std::ranges::any_of(dilation, [](std::int64_t one) { return one != 1; });
  return fmt::format("{},pad={},stride={}", lettered("trs", taps), join(lists[0], "x"),
                     join(lists[1], "x")) +
         if_set(dilated, ",dilation=" + join(lists[2], "x")) +
         if_set(transposed, ",transposed,output-pad=" + join(lists[3], "x"));
}

void add_conv(Reading& reading, ConvCall call) {
  const auto& [x, w, y] = std::tie(call.x, call.w, call.y);
  const std::vector<Dims> orders = orders_of({x, y});
  const auto shared =
      std::ranges::find_if(orders, [&](const Dims& order) { return call.w.is_stored_as(order); });
  if (x.dims[0] != y.dims[0] || w.dims[0] != y.dims[1] || w.dims[1] == 0 ||
      x.dims[1] % w.dims[1] != 0)
    throw InputError("its input, filter and output do not fit together");
  call.window.input = x.spatial();
  call.window.taps = w.spatial();
  call.window.output = y.spatial();
  const std::string shape = fmt::format("{}k{}g{}{}", image_shape(x.dims), w.dims[0],
                                        x.dims[1] / w.dims[1], call.window.text());
  // The filter follows the input unless it says otherwise.
  const std::string layouts =
      shared != orders.end()
          ? layout_text(*shared)
          : layout_text(orders.front()) + ",filter=" + layout_text(orders_of({w}).front(), "oi");
  if (call.pass.empty()) reading.notes.emplace_back("the pass is not stated, so all three import");
  for (const std::string pass : {"fwd", "bwd-data", "bwd-filter"}) {
    if (!call.pass.empty() && pass != call.pass) continue;
    std::array types{x.type, w.type, y.type};
    if (pass != "fwd") std::swap(types.at(pass == "bwd-data" ? 0 : 1), types[2]);
    reading.problems.push_back(
        problem_line("conv", {shape, types_text(types[0], types[1], types[2], call.sums, call.tf32),
                              layouts, pass, if_set(call.flip, "flip"), post_text(call.post)}));
  }
}

std::string matmul_line(MatmulCall call) {
  auto& [a, b, d, sums, tf32, post, bias_per_row] = call;
  for (const Operand* matrix : {&a, &b, &d}) {
    if (matrix->dims.size() < 2 || matrix->strides.size() != matrix->dims.size())
      throw InputError("a matrix needs two axes, each with a stride");
    require_packed_batch(*matrix);
  }
  // Ours is row-major, and the transposed product is the same call.
  if (storage_of(d).transposed) {
    std::swap(a, b);
    for (Operand* matrix : {&a, &b, &d}) *matrix = matrix->transposed();
    bias_per_row = !bias_per_row;
  }
  if (bias_per_row && std::ranges::count(post, "bias") > 0) inexpressible("a bias per row");
  std::int64_t m = a.dims.rbegin()[1];
  const std::int64_t n = b.dims.back();
  const std::int64_t k = a.dims.back();
  if (d.dims.rbegin()[1] != m || d.dims.back() != n || b.dims.rbegin()[1] != k)
    throw InputError("its matrices do not fit together");
  std::int64_t batch = stored_batch(d);
  const bool stacks = stored_batch(b) == 1 && stored_batch(a) == batch && !storage_of(a).transposed;
  if (stacks) m = checked_product(m, std::exchange(batch, 1));
  if (!stacks && (stored_batch(a) != batch || stored_batch(b) != batch))
    inexpressible("this sharing of matrices within a batch");
  return problem_line(
      "matmul",
      {fmt::format("b{}m{}n{}k{}", batch, m, n, k), types_text(a.type, b.type, d.type, sums, tf32),
       if_set(storage_of(a).transposed, "ta"), if_set(storage_of(b).transposed, "tb"),
       fmt::format("lda={},ldb={},ldd={}", storage_of(a).leading, storage_of(b).leading,
                   storage_of(d).leading),
       post_text(post)});
}

}  // namespace dnnbench
