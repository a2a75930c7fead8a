// A small process's snapshot, before and after a leak.
#pragma once

#include <memory>

#include "src/model/categories.h"
#include "src/model/snapshot.h"

namespace nmtx::sample {

inline constexpr int64_t kMib = 1 << 20;

// Stack 2 is leak() called from Shop.sell, and stack 3 is a frame with no name called from Shop.sell.
inline std::shared_ptr<const Stacks> shop_stacks() {
  auto stacks = std::make_shared<Stacks>();
  stacks->modules.push_back({.name = "libshop.so", .bias = 0x1000});
  stacks->frames.push_back({FrameKind::Java, "app.Shop.sell", "Shop.java", 12});
  stacks->frames.push_back({.kind = FrameKind::Native, .function = "shop::leak(int)", .module = 1});
  stacks->frames.push_back({.kind = FrameKind::Native, .module = 1, .address = 0x1abc});
  stacks->nodes.push_back({0, 1});
  stacks->nodes.push_back({1, 2});
  stacks->nodes.push_back({1, 3});
  return stacks;
}

// Two threads of libshop hold `leaked` MiB between them, in blocks of 1 MiB.
inline model::Snapshot shop_snapshot(int64_t leaked) {
  Snapshot snapshot{.process = {.pid = 42, .has_stacks = true, .sample_interval = 512 << 10},
                    .time_ms = leaked * 1000};
  snapshot.stacks = shop_stacks();
  snapshot.accounts = {
      {.id = 1,
       .owner = "libjvm.so",
       .category = category::kJavaHeap,
       .usage = {.mapped_bytes = 256 * kMib, .committed_bytes = 16 * kMib}},
      {.id = 2,
       .owner = "libshop.so",
       .category = category::kNativeLibraries,
       .usage = {leaked * kMib, leaked}},
      {.id = 3,
       .owner = "libz.so.1",
       .category = category::kNativeLibraries,
       .scope = "import",
       .usage = {2 * kMib, 1000}},
      {.id = 4,
       .owner = "libhidden.so",
       .category = category::kNativeLibraries,
       .ignored = true,
       .usage = {kMib, 1}},
  };
  snapshot.sites = {
      {1, SiteKind::Mapping, 0, 1, "main", 256 * kMib, 1},
      {2, SiteKind::Malloc, 2, 2, "till-a", (leaked - 1) * kMib, leaked - 1},
      {3, SiteKind::Malloc, 2, 2, "till-b", kMib, 1},
      {4, SiteKind::Malloc, 3, 3, "main", 2 * kMib, 1000},
      {5, SiteKind::Malloc, 3, 4, "main", kMib, 1},
  };
  return snapshot;
}

}  // namespace nmtx::sample
