// Builds operation graphs on cuDNN's backend API, and runs their plans.
#pragma once

#include "cuda/cudnn_engines.h"
#include "ops/product.h"

namespace dnnbench::cuda {

class GraphBuilder {
 public:
  GraphBuilder(const CudnnContext& context, const Operator& op)
      : context_(context), types_(op.types), specs_(op.tensors()) {}

  // The operator's tensor at this position, in its own layout or seen in another.
  Descriptor tensor(std::size_t position) { return tensor(position, specs_[position].layout); }
  Descriptor tensor(std::size_t position, const Layout& layout);
  // Adds a zeroed tensor that the runner owns, and returns its position.
  std::size_t own(TensorSpec spec);
  // These tensors arrive in the order of cudnnReorderFilterAndBias().
  void mark_reordered(std::vector<std::size_t> positions) { reordered_ = std::move(positions); }

  void add(Descriptor operation) { operations_.push_back(std::move(operation.finalize())); }

  // Where a product's operation writes its sums: the output, or the start of the fused steps.
  Descriptor sums_of(const Product& op);

  // Adds those steps.
  void add_steps(const Product& op, Descriptor sums);

  // A `prelude` has the same own tensors. cuDNN's choice for it runs untimed, to fill them.
  EngineGraph finish(std::optional<EngineGraph> prelude = std::nullopt);
  EngineGraph finish_as_prelude();

  // Where a plan's tensors come from.
  struct Wiring {
    std::map<std::int64_t, std::size_t> positions;  // In Operator::tensors(), by unique id.
    std::map<std::int64_t, double> constants;       // Scalars on the device, by unique id.
    DataType constant_type = DataType::f32;
    std::map<std::int64_t, double> values;  // Scalars on the host, likewise.
    std::vector<std::size_t> cleared;       // Outputs that a launch only raises.
  };

 private:
  Descriptor describe(std::int64_t id, DataType type, const Layout& layout, bool is_virtual) const;
  Descriptor intermediate(DataType type, const Layout& layout) {
    return describe(next_id_++, type, layout, true);
  }
  Descriptor constant(double value, std::size_t rank);
  void add_pointwise(const PostStep& step, const Descriptor& x,
                     const std::optional<Descriptor>& side, const Descriptor& y,
                     std::pair<double, double> alphas = {1, 1});
  void add_amax(const PostStep& step, const Descriptor& x, std::size_t rank);

  const CudnnContext& context_;
  Precision types_;
  std::vector<TensorSpec> specs_;
  std::vector<Descriptor> operations_;
  std::vector<std::size_t> reordered_;
  Dims own_bytes_;
  std::int64_t next_id_ = 100;
  bool has_functions_ = false;
  Wiring wiring_{.constant_type = widened(types_.input)};
};

}  // namespace dnnbench::cuda
