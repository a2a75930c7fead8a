// A set of small numbers that any thread may change. All zeros is the empty set, so it can lie in fresh
// pages.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace nmtx::base {

template <uint32_t kBits>
class AtomicBitmap {
 public:
  bool has(uint32_t number) const { return (words_[number / 64] & bit_of(number)) != 0; }

  // It writes nothing if the number is there already.
  void add(uint32_t number) {
    if (!has(number)) words_[number / 64] |= bit_of(number);
  }

  void remove(uint32_t number) { words_[number / 64] &= ~bit_of(number); }

  // The lowest number that is not in the set, given that all below `from` are. kBits if there is none.
  uint32_t first_missing(uint32_t from) const {
    for (uint32_t word = from / 64; word < words_.size(); word++) {
      if (const uint64_t bits = words_[word]; bits != UINT64_MAX) return word * 64 + std::countr_one(bits);
    }
    return kBits;
  }

  // By rising number, up to about `end`.
  template <typename Visit>
  void for_each(uint32_t end, Visit visit) const {
    for (uint32_t word = 0; word * 64 < end; word++) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1)
        visit(word * 64 + std::countr_zero(bits));
    }
  }

 private:
  static_assert(kBits % 64 == 0);
  static uint64_t bit_of(uint32_t number) { return uint64_t{1} << number % 64; }

  std::array<std::atomic<uint64_t>, kBits / 64> words_;
};

}  // namespace nmtx::base
