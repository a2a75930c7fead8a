#include "src/track/accounts.h"

#include "platform/alternate_stack.h"
#include "platform/base/immortal.h"
#include "platform/base/string_pool.h"
#include "src/track/categories.h"
#include "src/track/health.h"
#include "src/track/run.h"

namespace nmtx::track {

AccountTable& accounts() noexcept { return base::immortal<AccountTable>(); }

AccountId account_for(const Run& run, const AccountKey& key) noexcept {
  if (const AccountId known = accounts().find(key)) return known;
  const auto complete = [&](Account& account) { account.limits = run.limits.covering(key); };
  if (const AccountId id = platform::on_alternate_stack([&] { return accounts().intern(key, complete); }))
    return id;
  count(Event::AccountOverflow);
  return run.overflow_account;
}

AccountId account_for(const Run& run, std::string_view owner, std::string_view category) noexcept {
  return account_for(
      run,
      {.owner = base::intern(owner).data(), .category = base::intern(category).data(), .run = run.number});
}

bool is_vm_category(std::string_view category) noexcept {
  return category != category::kNativeLibraries && category != category::kMappedFiles;
}

}  // namespace nmtx::track
