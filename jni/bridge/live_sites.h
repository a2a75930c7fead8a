// What a leak check looks at.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmtx::jni {

struct LiveSite {
  uint64_t id = 0;  // from its names and frames, since a site that falls empty may come back as another
  std::string_view owner;
  int64_t bytes = 0;
  int64_t blocks = 0;
  std::vector<std::string> frames;  // innermost first
};

// The blocks and mappings that are live in `scope`, or in any scope on the thread of that name, if one is
// given. The VM's own are in no scope, and so are left out.
std::vector<LiveSite> live_sites(std::string_view scope, std::string_view thread);

}  // namespace nmtx::jni
