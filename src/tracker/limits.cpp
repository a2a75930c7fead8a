#include "src/tracker/limits.h"

#include <algorithm>
#include <array>
#include <bit>

#include "platform/alternate_stack.h"
#include "platform/ascii.h"
#include "platform/modules.h"
#include "src/model/categories.h"

namespace nmtx::tracker {
namespace {

// A name in lower case and without blanks. Accounts are made inside hooks, so it allocates nothing.
class Squeezed {
 public:
  explicit Squeezed(std::string_view name, std::string_view suffix = {}) {
    for (const std::string_view part : {name, suffix}) {
      for (const char letter : part) {
        if (letter == ' ' || size_ == letters_.size()) continue;
        letters_[size_++] = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
      }
    }
  }

  std::string_view text() const { return {letters_.data(), size_}; }

 private:
  std::array<char, kMaxLimitName + 2> letters_{};
  size_t size_ = 0;
};

// HotSpot also takes the names of its enum, with or without their "mt".
bool names_category(std::string_view name, std::string_view category) {
  constexpr std::pair<std::string_view, std::string_view> kEnumNames[] = {
      {category::kNmt, "nmt"},
      {category::kSharedClassSpace, "classshared"},
      {category::kArenaChunk, "chunk"},
      {category::kSynchronization, "synchronizer"},
      {category::kStringDeduplication, "stringdedup"},
      {category::kObjectMonitors, "objectmonitor"}};
  const auto is = [&](std::string_view spelling) {
    return name == spelling || (name.starts_with("mt") && name.substr(2) == spelling);
  };
  return is(Squeezed(category).text()) || std::ranges::any_of(kEnumNames, [&](const auto& names) {
           return names.first == category && is(names.second);
         });
}

// "libz" and "libz.so" name libz.so.1.
bool names_owner(std::string_view name, std::string_view owner) {
  const Squeezed plain(owner);
  return ascii::matches_wildcard(name, plain.text()) ||
         ascii::matches_wildcard(Squeezed(name, ".*").text(), plain.text());
}

bool would_pass(const Limits::Limit& limit, uint64_t size, uint64_t freed) {
  const int64_t room = static_cast<int64_t>(limit.bytes + freed) - limit.used;
  return size > freed && size > static_cast<uint64_t>(std::max<int64_t>(room, 0));
}

}  // namespace

bool limit_covers(const MallocLimit& limit, std::string_view owner, std::string_view category) noexcept {
  const Squeezed name(limit.name);
  return limit.name.empty() || names_category(name.text(), category) || names_owner(name.text(), owner);
}

bool aborts_without_memory(uintptr_t caller_pc) noexcept {
  const platform::Module* const module = platform::module_of_running_code(caller_pc - 1);
  if (module == nullptr || module->role != platform::ModuleRole::LanguageRuntime) return false;
  if (module->name.starts_with("ld")) return true;
  const std::optional<platform::Symbol> symbol = platform::symbol_at(*module, caller_pc - 1);
  return symbol && symbol->name.starts_with("__cxa_");
}

void Limits::announce(const Limit& limit, int64_t used, uint64_t size) const {
  // Every thread that passes a fatal limit has to wait for the end.
  const bool is_news = !limit.announced.exchange(true) || limit.mode == MallocLimit::Mode::Fatal;
  if (!is_news || listener_ == nullptr) return;
  platform::on_alternate_stack([&] {
    listener_({limit, static_cast<uint64_t>(std::max<int64_t>(used, 0)), size});
  });
}

void Limits::add(std::span<const MallocLimit> limits, LimitListener listener) {
  listener_ = listener;
  for (const MallocLimit& limit : limits) static_cast<MallocLimit&>(limits_.emplace_back()) = limit;
}

LimitSet Limits::covering(std::string_view owner, std::string_view category) const {
  LimitSet set = 0;
  for (size_t i = 0; i < limits_.size(); i++) {
    if (!limit_covers(limits_[i], owner, category)) continue;
    set |= LimitSet{1} << i;
    limits_[i].matched = true;
  }
  return set;
}

void Limits::publish(LimitSet set, int64_t change) const {
  for (; set != 0; set &= set - 1) limits_[std::countr_zero(set)].used += change;
}

uint64_t Limits::room() const {
  int64_t room = INT64_MAX;
  for (const Limit& limit : limits_) {
    const bool is_spent = limit.mode == MallocLimit::Mode::Report && limit.announced;
    if (!is_spent) room = std::min(room, static_cast<int64_t>(limit.bytes) - limit.used);
  }
  return std::max<int64_t>(room, 0);
}

bool Limits::refuse(LimitSet set, uint64_t size, LimitSet freed_set, uint64_t freed) const {
  for (; set != 0; set &= set - 1) {
    const int index = std::countr_zero(set);
    const Limit& limit = limits_[index];
    if (limit.mode != MallocLimit::Mode::Oom || !would_pass(limit, size, (freed_set >> index & 1) * freed))
      continue;
    announce(limit, limit.used, size);
    return true;
  }
  return false;
}

void Limits::judge(LimitSet set, uint64_t size) const {
  for (; set != 0; set &= set - 1) {
    const Limit& limit = limits_[std::countr_zero(set)];
    const int64_t used = limit.used;
    if (size > 0 && used > static_cast<int64_t>(limit.bytes))
      announce(limit, used - static_cast<int64_t>(size), size);
  }
}

}  // namespace nmtx::tracker
