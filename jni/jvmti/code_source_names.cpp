#include "jni/jvmti/code_source_names.h"

#include <algorithm>
#include <charconv>
#include <functional>

#include "platform/base/string_pool.h"

namespace nmtx::jni {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct Location {
  std::string path;
  std::string entries;  // "!/lib/inner.jar", if the path is that of an archive with others inside it
  bool is_local = false;
};

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); at++) {
    uint8_t byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

std::string_view without_parameters_and_slashes(std::string_view path) {
  path = path.substr(0, path.find_first_of("?#;"));
  while (path.ends_with('/') || path.ends_with('!') || path.ends_with("/.")) path.remove_suffix(1);
  return path;
}

// The file of a jar: URL is a URL itself, such as "https://user:password@host/a.jar?key=1!/b.jar!/".
Location parse_location(std::string_view protocol, std::string_view file) {
  for (size_t colon = 0; (colon = file.find(':')) < file.find_first_of("/?#;@");) {
    protocol = file.substr(0, colon);
    file.remove_prefix(colon + 1);
  }
  if (file.starts_with("//")) {
    // A password may hold a slash, and so may the query.
    file = file.substr(0, file.find_first_of("?#"));
    const size_t user_end = file.rfind('@');
    file.remove_prefix(std::min(file.find('/', user_end != kNowhere ? user_end : 2), file.size()));
  }
  file = without_parameters_and_slashes(file);
  const size_t entries = std::min({file.find("!/"), file.find("/!"), file.size()});
  return {percent_decoded(file.substr(0, entries)),
          entries < file.size() ? "!/" + percent_decoded(file.substr(entries + 2)) : "",
          protocol == "file" || protocol == "nested"};
}

std::string_view last_segments(std::string_view path, size_t count) {
  size_t slash = path.size();
  while (count-- > 0 && slash != kNowhere) slash = slash > 0 ? path.rfind('/', slash - 1) : kNowhere;
  path.remove_prefix(slash + 1);
  return path.substr(path.starts_with('/') ? 1 : 0);
}

}  // namespace

std::string_view CodeSourceNames::name_of(std::string_view protocol, std::string_view file) {
  constexpr uint32_t kOfOneForm = 128;
  constexpr size_t kInAll = 8192;
  constexpr size_t kLongest = 200;
  const Location location = parse_location(protocol, file);
  std::string path = location.path + location.entries;
  const std::lock_guard lock(mutex_);
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  if (by_path_.size() >= kInAll) return {};

  const auto name_by = [&](size_t segments) {
    const std::string name = std::string(last_segments(location.path, segments)) + location.entries;
    return name.substr(name.size() - std::min(name.size(), kLongest));
  };
  // A folder's own name, such as "classes", says little.
  const bool is_folder = last_segments(location.path, 1).find('.') == kNowhere;
  size_t segments = location.is_local && is_folder ? 2 : 1;
  std::string name = name_by(segments);
  if (name.empty()) return {};

  // Each script or deployment may have a place of its own.
  const uint64_t form = std::hash<std::string>()(without_numbers(name));
  if (quota_.used(form) >= kOfOneForm) return base::intern(without_numbers(name));
  quota_.use(form);
  while (location.is_local && taken_.contains(name) && name_by(segments + 1) != name)
    name = name_by(++segments);
  const std::string_view pooled = base::intern(name);
  taken_.insert(pooled);
  by_path_.emplace(std::move(path), pooled);
  return pooled;
}

}  // namespace nmtx::jni
