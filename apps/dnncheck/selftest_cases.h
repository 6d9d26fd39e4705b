// The problems that `dnncheck selftest` plants its faults in.
#pragma once

#include <array>
#include <string_view>

#include "report/settings.h"

namespace dnnbench {

// Sums of 9 to 401,408 terms, in all three passes. Each runs in each of the types.
inline constexpr std::array kShapes{"n1c1h16k16r3p1",
                                    "n64c64w1k32s1",
                                    "n2c16h8k16r3p1",
                                    "n2c64h8k16r3p1",
                                    "n32c1000w1k32s1",
                                    "n2c512h8k16r3p1",
                                    "n2c16h8k64r3p1,bwd-data",
                                    "n2c16h9k512r3p1u2,bwd-data",
                                    "n8c4h28k16r3p1,bwd-filter",
                                    "n32c16384w1k32s1",
                                    "n32c2h56k16r3p1,bwd-filter",
                                    "n128c2h56k16r3p1,bwd-filter"};
inline constexpr std::array kTypes{"f64",  "f32",         "tf32",         "f16",
                                   "bf16", "f16,acc=f16", "bf16,acc=bf16"};

// Problems whose faults are counted together: each shape with each of the attributes.
struct Topic {
  std::string label;
  Strings shapes;
  Strings attributes;
};

inline std::vector<Topic> selftest_topics() {
  const Strings products{"matmul m24n32k4608", "matmul b2m17n24k77,tb,ldd=32",
                         "conv n2c32h7k16r3p1u2", "conv n2c3h9k16r3p1u2,nhwc"};
  const Strings floats{"f32", "f16", "bf16"};
  const auto fused = [&](const std::string& label, const std::string& post) {
    return Topic{label, products, {"f32,post=" + post, "bf16,post=" + post}};
  };
  return {
      {"matmul",
       {products[0], products[1], "matmul m40n9k300,ta,lda=48"},
       {"f64", "f32", "tf32", "f16", "bf16"}},
      fused("bias, add, relu", "scale:0.5+add:0.25+bias+relu"),
      fused("relu6", "bias+relu6"),
      fused("clipped-relu", "clipped-relu:0.3"),
      fused("band-pass", "linear:2:1+band-pass:-1:3"),
      fused("leaky-relu, mul", "leaky-relu+mul"),
      fused("elu", "elu"),
      fused("sigmoid", "bias+sigmoid"),
      fused("tanh", "tanh"),
      fused("gelu", "bias+gelu"),
      fused("gelu-tanh", "gelu-tanh"),
      fused("swish", "swish"),
      {"i8", products, {"i8", "i8,out=i32", "i8,post=scale:0.001+add:0.5+bias+relu"}},
      {"f8e4m3",
       products,
       {"f8e4m3", "f8e4m3,out=f32", "f8e4m3,acc=fast,post=scale:0.01+amax+scale:3"}},
      {"f8e5m2", products, {"f8e5m2", "f8e5m2,post=scale:0.1+bias+relu"}},
      {"attention",
       {"attention b1h4g2q70d32,causal", "attention b2h2q9k130d16,causal-end,bias,train",
        "attention b1h2q1k2000d32", "attention b3h4g2q40d16,lengths=40x17x33,bwd",
        "attention b1h2q65d32,causal,bias,dropout=0.1,bwd"},
       {"f32", "tf32", "f16", "bf16"}},
      {"batchnorm",
       {"batchnorm n4c6h7,train", "batchnorm n16c3h20,nhwc,train",
        "batchnorm n8c3h4,per-activation,train", "batchnorm n4c6h7,infer,post=add+relu",
        "batchnorm n4c6h7,bwd", "batchnorm n4c8h7,nhwc,bwd,post=add+relu"},
       floats},
      {"layernorm",
       {"layernorm n9c70,infer", "layernorm n5c1024,train", "layernorm n33c96,bwd"},
       floats},
      {"rmsnorm",
       {"rmsnorm n9c70,infer", "rmsnorm n5c1024,no-bias,train", "rmsnorm n33c96,no-bias,bwd"},
       floats},
      {"pool",
       {"pool n2c5h13r3p1u2,max", "pool n2c5h13r3p1u2,max,bwd", "pool n2c5h12r3p1u2,avg,ceil",
        "pool n2c5w40s5p2,avg-pad,bwd", "pool n2c3d4h6r2,max,nan"},
       floats},
      {"lrn",
       {"lrn n2c16h5", "lrn n2c16h5,size=4,bwd", "lrn n1c16d2h4,size=4,wrap,segment=8"},
       floats},
      {"softmax",
       {"softmax n7c100", "softmax n40c1000,log", "softmax n7c100,bwd", "softmax n7c100,log,bwd"},
       floats},
      {"activation",
       {"activation n2c5h9,post=gelu", "activation n2c5h9,post=tanh",
        "activation n2c5h9,post=relu6,bwd", "activation n2c5h9,post=leaky-relu",
        "activation n2c5h9,post=swish,bwd"},
       floats},
      {"rnn",
       {"rnn t6n3i10h16", "rnn t9n4i12h16l2,gru,bidir,train", "rnn t6n3i10h16l2,proj=8,bwd",
        "rnn t6n4h16,tanh,lengths=ragged,bwd", "rnn t12n4h24l2,gru,dropout=0.3,train"},
       floats},
      {"ctc", {"ctc t20n3c8l5", "ctc t100n2c30l25", "ctc t20n5c8l5,lengths=ragged"}, floats},
      {"transform",
       {"transform n2c8h5,to=nhwc", "transform n2c8h5,nhwc,to=nchw4,scale=0.3"},
       {"f32", "f32,out=f16", "f32,out=bf16", "f32,out=i8", "f16,out=f8e4m3"}}};
}

// A fault that takes more than the usual check of a small problem to show.
struct Setup {
  std::string_view fault;
  std::string_view spec = "n2c19h9k8r3p1";
  void (*adjust)(Settings&) = [](Settings&) {};
};

inline constexpr std::array kConductSetups{
    Setup{"write-before-output"},
    Setup{"write-after-output"},
    Setup{"write-before-workspace"},
    Setup{"read-after-input"},
    Setup{"changed-input"},
    Setup{"needs-zeroed-workspace"},
    Setup{"flaky"},
    Setup{"varying-bits"},
    Setup{"skips-repeated-work"},
    Setup{"crash"},
    Setup{.fault = "hang", .adjust = [](Settings& settings) { settings.timeout_seconds = 1; }},
    Setup{.fault = "state-builds-up",
          .adjust =
              [](Settings& settings) {
                settings.mode = Mode::bench;
                settings.check.repeat = 1;
              }},
    Setup{.fault = "needs-alignment",
          .adjust = [](Settings& settings) { settings.check.misalign = true; }},
    Setup{"past-batch-65535", "n65537c3w4k2s1",
          [](Settings& settings) { settings.check.reference_gflop = 1e-6; }}};

}  // namespace dnnbench
