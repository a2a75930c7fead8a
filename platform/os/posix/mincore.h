// The one question about residency that every Unix answers.
#pragma once

#include <cstdint>
#include <span>

namespace nmtx::platform {

// Sets each of `pages` to 1 or 0, from the aligned address `start`. False if the OS refuses, as it does for a
// range with a hole. For a file, 1 means that the page is cached, whether or not this process has touched it.
bool pages_in_core(uintptr_t start, std::span<uint8_t> pages) noexcept;

}  // namespace nmtx::platform
