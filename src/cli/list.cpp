#include "src/cli/list.h"

#include "src/cli/processes.h"
#include "src/commands/common_options.h"
#include "src/formats/columns.h"
#include "src/formats/json_writer.h"

namespace nmtx::cli {
namespace {

std::string list_json(const std::vector<ListedProcess>& processes) {
  formats::JsonWriter json = formats::begin_report();
  json.key("processes").begin_array();
  for (const ListedProcess& process : processes) {
    json.begin_object().field("pid", process.pid).field("name", process.name);
    json.field("jvm", process.is_jvm).field("tracked", process.tracked).end();
  }
  return json.finish();
}

std::string list_text(const std::vector<ListedProcess>& processes) {
  if (processes.empty()) return "No JVM or tracked process is running. `nmtx help` says how to start one.\n";
  std::vector<std::vector<std::string>> cells = {{"pid", "tracked", "name"}};
  for (const ListedProcess& process : processes) {
    cells.push_back(
        {std::to_string(process.pid), process.tracked ? "yes" : "no", formats::printable(process.name)});
  }
  return formats::columns(cells);
}

commands::Reply run_list(const Call& call) {
  const bool json = commands::format_of(call.request) == formats::Format::Json;
  return {.text = (json ? list_json : list_text)(list_processes())};
}

}  // namespace

LocalCommand list_command() {
  return {.about = {.name = "list",
                    .summary = "the JVMs and tracked processes (the same as `nmtx` alone)",
                    .help = "Lists this user's JVMs and tracked processes, or everybody's for root.",
                    .options = {commands::format_option()}},
          .run = run_list};
}

}  // namespace nmtx::cli
