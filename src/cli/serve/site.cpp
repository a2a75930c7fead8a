#include "src/cli/serve/site.h"

#include <algorithm>

#include "platform/ascii.h"
#include "src/cli/dump.h"
#include "src/cli/html/markup.h"

namespace nmtx::cli::serve {
namespace {

constexpr int64_t kLongestReportMs = 60'000;
constexpr std::string_view kProfilePath = "debug/pprof/heap";
constexpr const char* kHtml = "text/html; charset=utf-8";
constexpr const char* kBinary = "application/octet-stream";

constexpr std::string_view kIndexHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>nmtx</title>
<style>
body { max-width: 960px; margin: 32px auto; padding: 0 24px; font: 14px/1.5 system-ui, sans-serif; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 6px 16px 6px 0; border-bottom: 1px solid #8884; text-align: left; }
td:nth-child(2) { overflow-wrap: anywhere; }
</style>
<h1>Tracked processes</h1>
)";

std::string index_row(const Reading& reading) {
  const std::string start =
      fmt::format("<tr><td>{}<td>{}", reading.process.pid, html::escaped(reading.process.name));
  if (!reading.target) return fmt::format("{}<td colspan=\"3\">{}\n", start, html::escaped(reading.failure));
  const Moment last = reading.target->history()->moments().back();
  return fmt::format(
      "{0}<td>{1}<td>{2}<td><a href=\"{3}/report\">Report</a> · <a href=\"{3}/{4}\">pprof</a>\n", start,
      last.gauges.rss_bytes ? formats::human_size(*last.gauges.rss_bytes) : "",
      formats::human_size(last.malloc_bytes), reading.process.pid, kProfilePath);
}

}  // namespace

bool Site::is_metrics(std::string_view path) {
  return ascii::split(path, "/") == std::vector<std::string_view>{"metrics"};
}

Page Site::get(std::string_view path) {
  std::vector<std::string_view> parts = ascii::split(path, "/");
  if (parts.empty()) return index();
  if (is_metrics(path)) {
    const std::vector<Reading> readings = survey(pids_, timeout_ms_);
    const std::scoped_lock lock(metrics_lock_);
    return {.body = metrics_.text(readings), .type = "text/plain; version=0.0.4; charset=utf-8"};
  }

  const std::optional<int64_t> pid = ascii::to_integer<int64_t>(parts[0]);
  const std::string what = ascii::join(std::span(parts).subspan(pid ? 1 : 0), "/");
  if (what != "report" && what != kProfilePath) {
    return {404,
            fmt::format("There is no such page. Try /, /metrics, /PID/report or /PID/{}.\n", kProfilePath)};
  }
  std::vector<ListedProcess> processes = tracked_processes(pids_);
  std::erase_if(processes, [&](const ListedProcess& process) { return pid && process.pid != *pid; });
  if (processes.empty()) return {404, "No such tracked process is served here; / lists those that are.\n"};
  if (processes.size() > 1)
    return {404, fmt::format("{} processes are served here; ask for /PID/{}.\n", processes.size(), what)};
  return report(processes[0].pid, what == "report");
}

Page Site::index() const {
  std::string rows;
  for (const Reading& reading : survey(pids_, timeout_ms_)) rows += index_row(reading);
  const std::string list = rows.empty()
                               ? "<p>None is running.</p>\n"
                               : "<table>\n<tr><th>Pid<th>Name<th>RSS<th>Malloc<th>\n" + rows + "</table>\n";
  return {
      .body = fmt::format("{}{}<p><a href=\"metrics\">Metrics</a> for Prometheus</p>\n", kIndexHead, list),
      .type = kHtml};
}

Page Site::report(int64_t pid, bool as_html) {
  if (!report_slots_.try_acquire()) return {503, "Too many reports are being written; try again shortly.\n"};
  const std::unique_ptr<Site, void (*)(Site*)> slot(this, [](Site* site) { site->report_slots_.release(); });
  const AskOptions options{.timeout_ms = kLongestReportMs};
  if (as_html) return {.body = html_report({.pid = pid}, options), .type = kHtml};
  return {.body = pprof_profile({.pid = pid}, options), .type = kBinary};
}

}  // namespace nmtx::cli::serve
