#pragma once

#include "onednn/staging.h"

namespace dnnbench::onednn {

dnnl::memory::desc describe_tensor(const TensorSpec& spec);

// The same shape and type, in whatever layout an implementation prefers.
dnnl::memory::desc in_any_layout(const dnnl::memory::desc& stored);

// The workspace is ours, and f32 is strict unless the problem says tf32.
dnnl::primitive_attr base_attributes(const Operator& op);

// Not a second handle: next_impl() changes a descriptor in place.
dnnl::primitive_desc copy_of(const dnnl::primitive_desc_base& description);

// Collects implementations as candidates.
class Search {
 public:
  // Throws Unsupported if the CPU lacks instructions that oneDNN needs to be exact.
  Search(const Operator& op, Arguments arguments, Staging staging = {});

  // `first` may be empty.
  void add_all(dnnl::primitive_desc first, bool recommended);

  // Throws Unsupported, with what the CPU lacks, if there is none.
  std::vector<Candidate> take();

 private:
  void add(std::string name, const dnnl::primitive_desc& description, bool recommended);

  const Operator& op_;
  Arguments arguments_;
  Staging staging_;
  std::vector<Candidate> candidates_;
};

}  // namespace dnnbench::onednn
