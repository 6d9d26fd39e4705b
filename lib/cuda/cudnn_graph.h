// Builds operation graphs on cuDNN's backend API, and runs their plans.
#pragma once

#include "cuda/cudnn_engines.h"
#include "ops/product.h"

namespace dnnbench::cuda {

// A vector along `axis`, with the strides that a dense tensor like `like` would have.
Layout along(const Layout& like, std::size_t axis);

class GraphBuilder {
 public:
  GraphBuilder(const CudnnContext& context, const Operator& op)
      : context_(context),
        types_(op.types),
        specs_(op.tensors()),
        has_products_(!op.is_memory_bound()) {}

  // The operator's tensor at this position, in its own layout or seen in another.
  Descriptor tensor(std::size_t position) { return tensor(position, specs_[position].layout); }
  Descriptor tensor(std::size_t position, const Layout& layout);
  Descriptor planar(std::size_t position) {
    return tensor(position, at_least_4d(specs_[position].layout));
  }
  Descriptor intermediate(DataType type, const Layout& layout) {
    return describe(next_id_++, cudnn_type(type), layout, true);
  }
  // An own tensor, used for one bit per element.
  Descriptor bits(std::size_t position, const Layout& layout);
  Descriptor host_scalar(double value, std::size_t rank);
  // Adds a zeroed tensor that the runner owns, and returns its position.
  std::size_t own(TensorSpec spec);
  // These tensors arrive in the order of cudnnReorderFilterAndBias().
  void mark_reordered(std::vector<std::size_t> positions) { reordered_ = std::move(positions); }

  void add(Descriptor operation) { operations_.push_back(std::move(operation.finalize())); }

  // Adds a pointwise operation of one or two inputs, and returns `y`.
  Descriptor apply(cudnnPointwiseMode_t mode, const std::vector<Descriptor>& inputs,
                   const Descriptor& y);
  void add_pointwise(const PostStep& step, const Descriptor& x,
                     const std::optional<Descriptor>& side, const Descriptor& y,
                     std::pair<double, double> alphas = {1, 1});
  void add_derivative(const PostStep& step, const Descriptor& x, const Descriptor& dy,
                      const Descriptor& dx);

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
  Descriptor describe(std::int64_t id, cudnnDataType_t type, const Layout& layout, bool is_virtual,
                      bool by_value = false) const;
  Descriptor pointwise(const PostStep& step, cudnnPointwiseMode_t mode, const Descriptor& x,
                       std::pair<double, double> alphas = {1, 1});
  Descriptor constant(double value, std::size_t rank);
  void add_amax(const PostStep& step, const Descriptor& x, std::size_t rank);

  const CudnnContext& context_;
  Precision types_;
  std::vector<TensorSpec> specs_;
  bool has_products_;
  std::vector<Descriptor> operations_;
  std::vector<std::size_t> reordered_;
  Dims own_bytes_;
  std::int64_t next_id_ = 100;
  bool has_functions_ = false;
  Wiring wiring_{.constant_type = widened(types_.input)};
};

}  // namespace dnnbench::cuda
