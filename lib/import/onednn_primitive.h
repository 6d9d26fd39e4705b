// A oneDNN primitive, as both its log and benchdnn's options describe one.
#pragma once

#include "import/calls.h"

namespace dnnbench {

struct Primitive {
  struct Memory {
    std::string type = "f32";
    std::string tag = "any";
    std::string strides;  // Only if it is not dense.
  };

  std::string driver;  // benchdnn's name for its kind, such as conv or bnorm.
  std::string pass;    // train, infer, bwd-data or bwd-filter.
  Memory source, weights, destination;
  bool bias = false;
  // In lower case: alg, flags, axis and so on, and the attributes, which begin with "attr-".
  std::map<std::string, std::string> settings;
  std::string descriptor;
};

// Throws InputError.
void add_primitive(Reading& reading, const Primitive& primitive);

}  // namespace dnnbench
