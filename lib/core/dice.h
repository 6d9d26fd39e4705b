#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/fill.h"

namespace dnnbench {

// Unlike the distributions of <random>, this gives the same draws everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : key_(seed) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + random_bits(key_, draws_++) % (most - least + 1);
  }

  bool chance(int percent) { return between(0, 99) < percent; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  // Kernels break at 1, at primes and next to multiples of their tiles.
  std::int64_t edge_size(std::int64_t most) {
    std::int64_t size = between(1, most);
    if (chance(15)) {
      size = 1;
    } else if (chance(30)) {
      size = pick({2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 61, 67, 127, 131});
    } else if (chance(60)) {
      size = pick({4, 8, 16, 16, 24, 32, 32, 48, 64, 64, 96, 128});
      size += pick({-1, 0, 0, 0, 1, 3});
    }
    return size <= most ? size : between(1, most);
  }

  std::string shuffled(std::string letters) {
    for (std::int64_t i = std::ssize(letters) - 1; i > 0; --i) {
      std::swap(letters[static_cast<std::size_t>(i)],
                letters[static_cast<std::size_t>(between(0, i))]);
    }
    return letters;
  }

 private:
  std::uint64_t key_;
  std::int64_t draws_ = 0;
};

}  // namespace dnnbench
