#include "src/formats/json_writer.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>

#include "src/formats/text.h"

namespace nmtx::formats {
namespace {

std::string to_text(const nlohmann::json& scalar) {
  return scalar.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// JSON itself asks only for the C0 controls to be escaped. `json` is valid UTF-8.
std::string with_unprintables_escaped(std::string_view json) {
  std::string text;
  for (const char *at = json.data(), *end = at + json.size(); at != end;) {
    const char* const start = at;
    const uint32_t point = boost::locale::utf::utf_traits<char>::decode(at, end);
    if (is_printable(point)) {
      text.append(start, at);
    } else {
      append(text, "\\u{:04x}", point);
    }
  }
  return text;
}

}  // namespace

JsonWriter& JsonWriter::begin_object() { return begin("{", '}'); }

JsonWriter& JsonWriter::begin_array() { return begin("[", ']'); }

JsonWriter& JsonWriter::begin(std::string_view opener, char closer) {
  raw(opener);
  closers_ += closer;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::end() {
  text_ += closers_.back();
  closers_.pop_back();
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

// A report may have millions of names, and nearly all need no escaping.
JsonWriter& JsonWriter::value(std::string_view text) {
  const auto is_plain = [](uint8_t byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  if (!std::ranges::all_of(text, is_plain)) return raw(with_unprintables_escaped(to_text(text)));
  raw("\"");
  text_.append(text).push_back('"');
  return *this;
}

JsonWriter& JsonWriter::value(double number) { return raw(to_text(number)); }

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (needs_comma_) text_ += ',';
  text_ += json;
  needs_comma_ = true;
  return *this;
}

std::string JsonWriter::finish() {
  while (!closers_.empty()) end();
  text_ += '\n';
  return std::move(text_);
}

JsonWriter begin_report() {
  JsonWriter json;
  json.begin_object().field("version", 1);
  return json;
}

}  // namespace nmtx::formats
