// How much rounding error honest arithmetic shows. docs/checking.md derives each term.
#pragma once

#include "check/exam.h"
#include "ref/post.h"

namespace dnnbench {

// The standard deviation of an element's error, relative to the size of a typical sum.
struct RelativeError {
  double accumulation = 0;
  double operands = 0;  // From shortening inputs or their transforms.

  double total() const { return accumulation + operands; }
};

RelativeError relative_error(const Arithmetic& arithmetic, const Precision& precision,
                             std::int64_t terms);

bool has_narrow_sums(const Arithmetic& arithmetic);
// The 16-bit type of narrow sums.
DataType narrow_type(const Precision& precision);
// The type that holds the operands of a transform algorithm; f16 stands for TF32 too.
DataType transform_type(const Arithmetic& arithmetic, const Precision& precision);

// Tensor cores keep 14 bits of a sum of fp8 products.
inline constexpr double kFp8CoreRoundoff = 0x1p-13;

Roundoffs roundoffs_of(const Arithmetic& arithmetic, const Precision& precision);

// For a product's sums. `magnitudes` describes the sums of |terms| of a user's data.
Tolerance tolerance_for(const Probe& probe, const Arithmetic& arithmetic,
                        const Precision& precision, const Contraction& sum,
                        const Magnitudes& magnitudes);

// The error of the sums as they enter fused steps, and of the steps themselves.
struct FusedBound {
  Tolerance sums;
  PostErrors steps;

  // Sets the slack of the sums. `magnitudes` are those of a user's data, or null.
  void start(Carried data, const double* magnitudes) const;
};

FusedBound fused_bound(const Probe& probe, Tolerance sums, const Arithmetic& arithmetic,
                       const Product& op);

// The allowance as a share of a typical output. From kMeaninglessShare on, passing proves nothing.
double allowance_share(const Tolerance& tolerance, const Magnitudes& magnitudes);
inline constexpr double kMeaninglessShare = 0.5;

// The systematic part of the error as a share of its limit; 0 where the test does not apply.
double bias_share(const Tally& tally, const Tolerance& tolerance);

// Arithmetic that is looser than `declared` by one step, mildest first.
std::vector<Arithmetic> looser_models(const Arithmetic& declared, const Precision& precision);

}  // namespace dnnbench
