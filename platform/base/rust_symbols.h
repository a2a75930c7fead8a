// Rust's two ways to mangle a name, as the rustc book's chapter on symbol mangling gives them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace nmtx::base {

// A name that would be longer ends in "...".
inline constexpr size_t kLongestRustName = 4096;

// "alloc::vec::Vec<T>::push", without hashes. Nothing unless `mangled` is a whole symbol of Rust's. Time and
// stack are bounded, whatever it holds.
std::optional<std::string> demangle_rust(std::string_view mangled);

}  // namespace nmtx::base
