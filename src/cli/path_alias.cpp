#include "src/cli/path_alias.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "platform/foreign_process.h"

namespace nmtx::cli {
namespace {

namespace fs = std::filesystem;

// Scripts take the low numbers for themselves.
constexpr int kLowestInheritedDescriptor = 111;

// Never /tmp: once a cleaner has removed the link, anybody could put a library of their own in its place.
std::vector<fs::path> places_for_links() {
  std::vector<fs::path> places;
  const auto add = [&](const char* variable, const char* below) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && value[0] == '/') places.push_back(fs::path(value) / below);
  };
  add("XDG_CACHE_HOME", "nmtx");
  if (geteuid() == 0) places.emplace_back("/run/nmtx");  // a command that drops root can still read it
  add("HOME", ".cache/nmtx");
  add("XDG_RUNTIME_DIR", "nmtx");
  return places;
}

// Whether only this user and root can replace the folder, or write into it or into its parent.
bool is_private_folder(const fs::path& folder) {
  int depth = 0;
  for (fs::path each = folder; each.has_relative_path(); each = each.parent_path(), depth++) {
    struct stat status {};
    if (lstat(each.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return false;
    if (status.st_uid != geteuid() && status.st_uid != 0) return false;
    const bool shared = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
    if (shared && (depth < 2 || (status.st_mode & S_ISVTX) == 0)) return false;
  }
  return true;
}

bool make_private_folder(const fs::path& folder) {
  const mode_t mask = umask(S_IWGRP | S_IWOTH);
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  umask(mask);
  if (is_private_folder(folder)) return true;
  if (made) fs::remove(folder, error);
  return false;
}

void remove_dangling_links(const fs::path& place) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(place, error)) {
    if (entry.is_symlink(error) && entry.status(error).type() == fs::file_type::not_found)
      fs::remove(entry, error);
  }
}

}  // namespace

std::optional<std::string> linked_path(const std::string& file, std::string_view special) {
  const fs::path folder = fs::path(file).parent_path();
  for (const fs::path& named : places_for_links()) {
    std::error_code error;
    const fs::path place = fs::weakly_canonical(named, error);
    if (error || place.native().find_first_of(special) != std::string::npos || !make_private_folder(place))
      continue;
    remove_dangling_links(place);
    const fs::path link = place / fmt::format("lib-{:016x}", fs::hash_value(folder));
    fs::create_directory_symlink(folder, link, error);
    if (fs::read_symlink(link, error) == folder) return link / fs::path(file).filename();
  }
  return std::nullopt;
}

std::optional<std::string> path_through_descriptor(const std::string& file) {
  const fs::path folder = fs::path(file).parent_path();
  const platform::Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  platform::Descriptor inherited(opened ? fcntl(opened.get(), F_DUPFD, kLowestInheritedDescriptor) : -1);
  if (!inherited) return std::nullopt;
  std::string path = platform::path_in_folder(inherited, folder.native(), fs::path(file).filename().native());
  if (path == file || access(path.c_str(), R_OK) != 0) return std::nullopt;
  inherited.release();
  return path;
}

}  // namespace nmtx::cli
