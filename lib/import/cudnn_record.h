// A record of cuDNN's API log, as the tree that its indentation draws.
#pragma once

#include "import/calls.h"

namespace dnnbench {

// Its accessors throw InputError for what is missing.
struct CudnnField {
  std::string name;
  std::string type;
  std::string value;
  std::vector<CudnnField> children;

  // Null if it has none of these names.
  const CudnnField* find(std::initializer_list<std::string_view> names) const;
  // Functions and versions name the same argument differently.
  const CudnnField& any(std::initializer_list<std::string_view> names) const;
  const CudnnField& operator[](std::string_view child) const { return any({child}); }

  // An enumerator without "CUDNN_" and its number.
  std::string_view word() const;
  std::int64_t size() const { return size_in(value); }
  float real() const { return real_in(value); }
  Dims sizes() const;
  std::string data_type() const;
  // Of a tensor or filter descriptor.
  Operand operand() const;
};

// Whether a function of the legacy API computes something, or searches for a way to.
bool is_legacy_work(std::string_view function);
void read_legacy_call(const CudnnField& call, std::int64_t version, Reading& reading);
// `engine` is the descriptor that holds the graph, if there is one.
void read_graph(const CudnnField& graph, const CudnnField* engine, Reading& reading);

}  // namespace dnnbench
