// Another path to a file, for where its own holds a character that cannot be quoted.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nmtx::cli {

// A path to the same file through a link to its folder. The link lies where no other user can replace it, and
// each folder has one, which later runs share. Nothing if there is no such place whose path is free of
// `special`.
std::optional<std::string> linked_path(const std::string& file, std::string_view special);

// A path through a descriptor that the command inherits. It fails in a process whose parent has closed that.
std::optional<std::string> path_through_descriptor(const std::string& file);

}  // namespace nmtx::cli
