#include "ref/reference.h"

#include <gmock/gmock.h>

#include "check/probe.h"

#include "core/parallel.h"
#include "ops/problem.h"

namespace dnnbench {
namespace {

void expect_fast_equals_plain(const Operator& any) {
  const auto& op = dynamic_cast<const Product&>(any);
  const Probe probe = planned_probes(op, {}, {.amplitude = 4}, 1).front();
  const Layout layout = op.tensors()[op.contraction().output].layout;
  std::vector<float> fast(layout.span(), NAN);
  reference_output(op, probe.inputs, DataType::f32, fast.data(), layout);
  ASSERT_EQ(std::ranges::count_if(fast, [](float value) { return !std::isnan(value); }),
            layout.elements())
      << op.spec();
  for (std::int64_t i = 0; i < layout.elements(); i += 1 + layout.elements() / 101) {
    const Dims at = Layout::row_major(layout.shape).coordinate(i);
    ASSERT_EQ(fast[layout.offset(at)], reference_element(op, probe.inputs, at)) << op.spec();
  }
}

TEST(Reference, FastPathEqualsThePlainDefinition) {
  for (int index = 0; index < 300; ++index)
    expect_fast_equals_plain(
        *random_problem(find_family(index % 4 == 0 ? "matmul" : "conv"), 11, index).op);
}

TEST(Reference, FastPathDoesNotDependOnHowWorkIsCut) {
  const int usual = thread_count();
  for (const int threads : {1, 7}) {
    set_thread_count(threads);
    for (const char* spec : {"n3c70h29k5p1", "c130h5k1100p1u2", "n9c6h31g6p1", "n2c600h24k4r1",
                             "n3c40h33k24g2p1", "n2c6h40k36g2r15p3u2,flip", "c1030h23k1100r1"}) {
      for (const char* pass : {"fwd", "bwd-data", "bwd-filter"}) {
        expect_fast_equals_plain(*parse_problem(find_family("conv"), spec, {.pass = pass}).op);
      }
    }
  }
  set_thread_count(usual);
}

}  // namespace
}  // namespace dnnbench
