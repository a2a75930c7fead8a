// Reads the kernel's text files.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace nmtx::platform {

// Calls `visit` with each line, of any length and without its newline, until it returns false. Returns 0, or
// the errno that stopped it.
int for_each_line(const std::string& path, const std::function<bool(std::string_view)>& visit);

// Takes the text up to the next space off `text`, with the spaces on either side.
std::string_view take_word(std::string_view& text) noexcept;

// Nothing unless it is a number that could be a size, so that a few can be added up safely. The kernel prints
// a counter that has run below zero as a huge one, and "no limit" in version 1 of cgroups too.
std::optional<int64_t> to_figure(std::string_view word, int64_t unit = 1) noexcept;

// The figure that is word `index` of a file's first line.
std::optional<int64_t> number_in_file(const std::string& path, int index = 0);

}  // namespace nmtx::platform
