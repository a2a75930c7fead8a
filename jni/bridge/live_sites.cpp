#include "jni/bridge/live_sites.h"

#include <unordered_map>

#include "platform/base/hash.h"
#include "src/service/process_observer.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {

std::vector<LiveSite> live_sites(std::string_view scope, std::string_view thread) {
  // Past the cap on names, the tracker knows both by another.
  const std::string_view known_scope = tracker::process_tracker().names().scope(scope);
  const std::string_view known_thread =
      thread.empty() ? "" : tracker::process_tracker().names().thread(thread);

  const Snapshot now = service::observer().capture(measure::Depth::Sites);
  std::vector<LiveSite> live;
  std::unordered_map<uint64_t, size_t> places;
  for (const Site& site : now.sites) {
    const Account* account = now.account(site.account);
    if (account == nullptr || account->ignored || account->scope.empty()) continue;
    if (site.kind == SiteKind::ThreadStack || site.blocks <= 0) continue;
    if (account->scope != known_scope && (thread.empty() || site.thread != known_thread)) continue;
    LiveSite found{base::hash_of(site.kind, site.thread.data(), account->owner.data(),
                                 account->category.data(), account->scope.data()),
                   account->owner};
    for (const FrameId frame : now.stacks->frames_of(site.stack)) {
      found.frames.push_back(now.stacks->label(frame));
      found.id = base::hash_of(found.id, now.stacks->frames[frame].address,
                               std::hash<std::string>()(found.frames.back()));
    }
    const auto [place, is_new] = places.try_emplace(found.id, live.size());
    if (is_new) live.push_back(std::move(found));
    live[place->second].bytes += site.bytes;
    live[place->second].blocks += site.blocks;
  }
  return live;
}

}  // namespace nmtx::jni
