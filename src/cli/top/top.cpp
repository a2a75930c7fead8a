#include "src/cli/top/top.h"

#include <fmt/core.h>
#include <langinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <future>
#include <system_error>
#include <thread>

#include "platform/control_socket.h"
#include "platform/files.h"
#include "src/cli/fetch.h"
#include "src/cli/top/terminal.h"
#include "src/commands/flags.h"
#include "src/service/protocol.h"

namespace nmtx::cli::top {
namespace {

using service::protocol::now_ms;

constexpr std::array<std::string_view, 4> kOrders = {"size", "rate", "change", "name"};  // as in Order
constexpr int64_t kLeastIntervalMs = 100;
constexpr int64_t kMostIntervalMs = 3'600'000;
constexpr int64_t kPatienceMs = 10'000;
constexpr size_t kPipeColumns = 100;

struct Answer {
  std::shared_ptr<commands::Target> target;  // null on failure
  bool has_baseline = false;
  std::string failure;
  bool ended = false;
};

Answer ask_process(int64_t pid, bool with_sites, bool new_baseline) {
  const Subject subject{.pid = pid};
  const AskOptions options{.timeout_ms = kPatienceMs};
  try {
    if (!new_baseline) return {fetch(subject, with_sites ? "sites" : "counters", options)};
    const commands::Reply reply = subject.ask("baseline", options);
    if (!has_report(reply)) throw std::runtime_error(reply.text);
    return {fetch(subject, "ledger", options), true};
  } catch (const std::runtime_error& failure) {
    return {.failure = failure.what(), .ended = !platform::has_control_socket(pid)};
  }
}

class Top {
 public:
  Top(const Subject& subject, commands::Target& first, int64_t step_ms, Order order)
      : pid_(subject.pid), step_ms_(step_ms), activity_(first, step_ms), view_{.order = order} {}

  void print_frames(int64_t count) {
    for (int64_t frame = 1;; frame++) {
      const std::string text = plain_text(lay_out(activity_, view_, {charset_, kPipeColumns}));
      if (!platform::write_all(STDOUT_FILENO, (frame > 1 ? "\n" : "") + charset_.encode(text))) {
        if (errno == EPIPE) return;
        throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
      }
      if (frame == count || !is_live()) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(step_ms_));
      take(ask_process(pid_, false, false));
    }
  }

  void interact(const Terminal& terminal) {
    for (Key key = Key::Other; key != Key::Quit; key = terminal.next_key()) {
      obey(key, std::max<size_t>(terminal.height() / 2, 1));
      if (!poll_process() && key == Key::None) continue;
      terminal.draw(lay_out(activity_, view_, {charset_, terminal.width(), terminal.height()}), charset_);
    }
  }

 private:
  bool is_live() const { return pid_ != 0 && !ended_; }

  void take(const Answer& answer) {
    view_.status = answer.failure;
    ended_ = answer.ended;
    if (answer.target) {
      Snapshot snapshot = answer.target->history()->latest();
      ended_ = snapshot.process.started_unix_ms != activity_.now().process.started_unix_ms;
      // The last stacks stay, to be shown until new ones come, or if none ever do.
      if (snapshot.sites.empty()) {
        snapshot.sites = activity_.now().sites;
        snapshot.stacks = activity_.now().stacks;
      }
      if (!snapshot.ledger) snapshot.ledger = activity_.now().ledger;
      if (!ended_) activity_.add(snapshot, answer.target->history()->moments().back().gauges);
      if (!ended_ && answer.has_baseline) activity_.refer_to(*answer.target);
    }
    if (ended_)
      view_.status =
          fmt::format("Process {} has ended or stopped tracking. These are its last figures.", pid_);
  }

  // Asks on another thread, so that keys work while the process is slow. Says whether an answer has come.
  bool poll_process() {
    if (answer_.valid()) {
      if (answer_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      take(answer_.get());
      return true;
    }
    if (!is_live() || now_ms() < due_ms_) return false;
    due_ms_ = now_ms() + step_ms_;
    answer_ = std::async(std::launch::async, ask_process, pid_, view_.shows_stacks,
                         std::exchange(wants_baseline_, false));
    return false;
  }

  void move(int64_t rows) {
    if (view_.shows_stacks) {
      view_.scroll = std::max<int64_t>(0, static_cast<int64_t>(view_.scroll) + rows);
      return;
    }
    const std::vector<Entry> owners = activity_.entries(Table::Owners, view_.order);
    if (owners.empty()) return;
    const auto found = std::ranges::find(owners, view_.owner, &Entry::name);
    const int64_t index = found != owners.end() ? found - owners.begin() : 0;
    view_.owner = owners[std::clamp<int64_t>(index + rows, 0, std::ssize(owners) - 1)].name;
  }

  void obey(Key key, size_t page) {
    if (key == Key::Up || key == Key::Down) move(key == Key::Up ? -1 : 1);
    if (key == Key::PageUp || key == Key::PageDown)
      move(static_cast<int64_t>(page) * (key == Key::PageUp ? -1 : 1));
    if (key == Key::Back) view_.shows_stacks = false;
    if (key == Key::Open && !view_.shows_stacks) {
      move(0);
      view_.shows_stacks = true;
      view_.scroll = 0;
      due_ms_ = 0;
    }
    if (key == Key::Sort) {
      view_.order = static_cast<Order>((static_cast<size_t>(view_.order) + 1) % kOrders.size());
      if (!view_.shows_stacks) view_.owner.reset();
    }
    if (key == Key::Baseline) {
      wants_baseline_ = true;
      due_ms_ = 0;
    }
    if (pid_ == 0 && key != Key::None)
      view_.status = key == Key::Baseline ? "A recording's baseline cannot be moved." : "";
  }

  const int64_t pid_;
  const int64_t step_ms_;
  const Charset charset_{nl_langinfo(CODESET)};
  Activity activity_;
  View view_;
  std::future<Answer> answer_;
  int64_t due_ms_ = 0;
  bool wants_baseline_ = false;
  bool ended_ = false;
};

commands::Command about() {
  using commands::ValueType;
  return {
      .name = "top",
      .summary = "a live view of kinds and owners in the terminal",
      .help =
          "Shows each kind's resident size and each owner's committed size, with its rate, its change since "
          "the baseline and a sparkline. Keys: Up and Down select an owner, Enter opens its stacks, Esc goes "
          "back, s changes the order, b takes the process's baseline, q quits. Into a pipe it prints plain "
          "frames.",
      .options = {{"interval", ValueType::Duration, {}, "the time between frames (default: 1s)"},
                  {"sort",
                   ValueType::Choice,
                   {kOrders.begin(), kOrders.end()},
                   "the order of the rows (default: size)"},
                  {"count", ValueType::Count, {}, "print this many plain frames, and exit"}}};
}

commands::Reply run(const Call& call) {
  const commands::Request& request = call.request;
  const Subject& subject = call.subject;
  const std::optional<int64_t> count = request.count("count");
  const std::optional<int64_t> interval_ms = request.duration_ms("interval");
  if (request.text("file")) throw commands::UsageError("top does not take file=; redirect its output");
  if (count == 0) throw commands::UsageError("count= must be 1 or more");
  if (interval_ms && (*interval_ms < kLeastIntervalMs || *interval_ms > kMostIntervalMs)) {
    throw commands::UsageError("interval= must be from 100ms to 1h");
  }
  const auto order =
      static_cast<Order>(std::ranges::find(kOrders, request.text("sort").value_or("size")) - kOrders.begin());

  std::setlocale(LC_CTYPE, "");
  std::shared_ptr<commands::Target> first = fetch(subject, "history");
  // The steps of a recording span all of it.
  const int64_t whole_ms = subject.recording ? first->history()->latest().time_ms : 0;
  Top top(subject, *first, interval_ms.value_or(std::max<int64_t>(1000, whole_ms / Activity::kSteps)), order);
  first.reset();
  if (const std::unique_ptr<Terminal> terminal = count ? nullptr : Terminal::open()) {
    top.interact(*terminal);
  } else {
    top.print_frames(count.value_or(0));
  }
  return {};
}

}  // namespace

LocalCommand command() { return {about(), Aim::Target, run}; }

}  // namespace nmtx::cli::top
