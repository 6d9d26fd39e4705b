#include "ops/fuzzing.h"

#include <algorithm>

namespace dnnbench {

std::string random_float_type(Dice& dice) {
  return dice.pick({",f32", ",f32", ",f32", ",tf32", ",f64", ",f16", ",f16", ",bf16", ",bf16"});
}

std::string random_product_attributes(Dice& dice) {
  std::string text;
  const bool quantised = dice.chance(20);
  if (quantised && dice.chance(50)) {
    text = dice.pick({",i8", ",i8", ",i8", ",i8,out=i32", ",i8,out=f32"});
  } else if (quantised) {
    text = dice.pick({",f8e4m3", ",f8e4m3", ",f8e5m2"});
    text += dice.pick({"", "", "", ",out=f8e5m2", ",out=f16", ",out=bf16", ",out=f32"});
    if (dice.chance(30)) text += ",acc=fast";
  } else {
    const std::string type = text = random_float_type(dice);
    if (type.ends_with("16") && dice.chance(8)) text += ",out=f32";
    if (type.ends_with("16") && dice.chance(8)) text += ",acc=" + type.substr(1);
  }
  return dice.chance(quantised ? 70 : 35) ? text + ",post=" + Post::random_text(dice) : text;
}

Dims smaller(std::int64_t value, std::int64_t least) {
  Dims values{least, least + 1, least + 2, value / 2, value - 1};
  for (std::int64_t step = 2; step < value; step *= 2) {
    values.insert(values.end(), {value - step, value % step});
  }
  std::erase_if(values, [&](std::int64_t other) { return other < least || other >= value; });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace dnnbench
