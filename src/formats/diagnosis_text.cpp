#include "src/formats/diagnosis_text.h"

#include <algorithm>
#include <set>

#include "src/analysis/diagnosis/frame_names.h"
#include "src/formats/json_writer.h"
#include "src/formats/text.h"

namespace nmtx::formats {
namespace {

using analysis::Diagnosis;
using analysis::Finding;

constexpr size_t kIndent = 3;

std::string title_of(const Finding& finding) {
  std::string title(kind_title(finding.kind));
  if (finding.kind != Kind::MappingCount) {
    append(title, " {}{}", finding.estimated ? "about " : "", human_change(finding.bytes));
  }
  if (const std::string holder = holder_name(finding); !holder.empty())
    append(title, ", {}", printable(holder));
  if (finding.working_set) title += " (a working set)";
  return title;
}

// How much of a stack is shown beside its key frames.
struct Room {
  size_t whole;  // a stack of up to this many frames is not folded
  size_t innermost;
  size_t callers;  // of the application frame
};
constexpr Room kRoomInReport{16, 5, 4};
constexpr Room kRoomInLog{6, 1, 1};
constexpr Room kRoomForAll{SIZE_MAX, 0, 0};

std::set<size_t> frames_to_show(const Finding& finding, const Room& room) {
  const size_t count = finding.frames.size();
  std::set<size_t> shown = finding.key_frames;
  for (size_t index = 0; index < (count <= room.whole ? count : room.innermost); index++) shown.insert(index);
  for (const size_t key : finding.key_frames) {
    if (finding.application_frame.empty() || !finding.frames[key].starts_with(finding.application_frame))
      continue;
    for (size_t index = key; index <= key + room.callers && index < count; index++) shown.insert(index);
  }
  if (count > 0) shown.insert(count - 1);
  return shown;
}

// The parameters of a C++ function can run to hundreds of letters.
std::string shortened(const std::string& label) {
  constexpr size_t kLongest = 90;
  const size_t close = label.rfind(')');
  if (label.size() <= kLongest || close == std::string::npos || label.find("::") == std::string::npos)
    return label;
  size_t open = close;
  for (int depth = 1; depth > 0 && open > 0;) {
    open--;
    depth += label[open] == ')' ? 1 : label[open] == '(' ? -1 : 0;
  }
  const bool has_parameters = open > 0 && label.find("::", close) == std::string::npos && close - open > 3;
  return has_parameters ? label.substr(0, open) + "(...)" : label;
}

// Says whether it folded any.
bool write_frames(std::string& text, const Finding& finding, const Room& room) {
  const auto write = [&](size_t index) {
    const std::string& label = finding.frames[index];
    append(text, "{:{}}at {}\n", "", kIndent + 2,
           printable(room.whole == SIZE_MAX ? label : shortened(label)));
  };
  bool folded = false;
  size_t next = 0;
  for (const size_t index : frames_to_show(finding, room)) {
    if (index - next == 1) write(next);
    if (index - next > 1) append(text, "{:{}}... {} more\n", "", kIndent + 2, index - next);
    folded = folded || index - next > 1;
    write(index);
    next = index + 1;
  }
  return folded;
}

void write_findings(JsonWriter& json, const std::vector<Finding>& findings) {
  json.key("findings").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object().field("kind", kind_name(finding.kind)).field("bytes", finding.bytes);
    json.field("estimated", finding.estimated)
        .field("owner", finding.owner)
        .field("category", finding.category);
    json.field("application_frame", finding.application_frame).field("entry_point", finding.entry_point);
    json.field("frames", finding.frames);
    json.field("names", finding.names).field("requested_bytes", finding.requested_bytes);
    json.field("count", finding.count)
        .field("age_ms", finding.age_ms)
        .field("working_set", finding.working_set);
    json.field("still_growing", finding.still_growing).field("bytes_per_hour", finding.bytes_per_hour);
    json.field("summary", finding.summary).field("advice", finding.advice).end();
  }
  json.end();
}

}  // namespace

std::string holder_name(const Finding& finding) {
  if (analysis::is_placeholder(finding.owner)) return "";
  return finding.category.empty() ? finding.owner : finding.owner + ": " + finding.category;
}

std::set<size_t> unfolded_frames(const Finding& finding) { return frames_to_show(finding, kRoomInReport); }

std::string diagnosis_text(const Diagnosis& diagnosis, StackForm form) {
  const Room& room = form == StackForm::Whole ? kRoomForAll : kRoomInReport;
  std::string text = wrap(printable(diagnosis.headline));
  bool folded = false;
  int number = 0;
  for (const Finding& finding : diagnosis.findings) {
    append(text, "\n{}. {}\n", ++number, title_of(finding));
    text += wrap(printable(finding.summary), kIndent);
    folded |= write_frames(text, finding, room);
    text += wrap("What to do: " + finding.advice, kIndent);
  }
  if (diagnosis.burst) {
    text += "\n" + wrap(printable(diagnosis.burst->summary));
    for (const Finding& finding : diagnosis.burst->findings) {
      append(text, "\n-  {}\n", title_of(finding));
      text += wrap(printable(finding.summary), kIndent);
      folded |= write_frames(text, finding, room);
    }
  }
  for (const std::string& note : diagnosis.notes) text += "\n" + wrap("Note: " + printable(note));
  if (folded) text += "\n`diagnose stacks=whole` shows the frames that are folded here.\n";
  return text;
}

std::string short_diagnosis_text(const Diagnosis& diagnosis) {
  std::string text;
  if (diagnosis.findings.empty())
    append(text, "Nothing grew by more than {}.\n", human_size(diagnosis.threshold_bytes));
  for (size_t index = 0; index < std::min<size_t>(diagnosis.findings.size(), 3); index++) {
    append(text, "{}. {}\n", index + 1, title_of(diagnosis.findings[index]));
    write_frames(text, diagnosis.findings[index], kRoomInLog);
  }
  for (const std::string& note : diagnosis.notes) text += wrap("Note: " + printable(note));
  return text;
}

std::string diagnosis_json(const Diagnosis& diagnosis) {
  JsonWriter json = begin_report();
  json.field("headline", diagnosis.headline).field("since", diagnosis.since);
  json.field("from_ms", diagnosis.from_ms).field("to_ms", diagnosis.to_ms);
  json.field("rss_before_bytes", diagnosis.rss_before_bytes)
      .field("rss_after_bytes", diagnosis.rss_after_bytes);
  json.field("threshold_bytes", diagnosis.threshold_bytes);
  json.field("bytes_per_hour", diagnosis.bytes_per_hour).field("ms_to_limit", diagnosis.ms_to_limit);
  json.field("freed_elsewhere_bytes", diagnosis.freed_elsewhere_bytes);
  json.field("recording_breaks_off", diagnosis.unrecorded_ms.has_value());
  write_findings(json, diagnosis.findings);
  json.key("peak");
  if (const std::optional<analysis::Burst>& burst = diagnosis.burst) {
    json.begin_object()
        .field("time_ms", burst->time_ms)
        .field("bytes", burst->bytes)
        .field("fall_bytes", burst->fall_bytes);
    json.field("resident", burst->resident)
        .field("upper_bound", burst->is_upper_bound)
        .field("summary", burst->summary);
    write_findings(json, burst->findings);
    json.end();
  } else {
    json.null();
  }
  return json.field("notes", diagnosis.notes).finish();
}

}  // namespace nmtx::formats
