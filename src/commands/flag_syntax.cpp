#include "src/commands/flag_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/ascii.h"
#include "src/commands/flags.h"
#include "src/commands/values.h"

namespace nmtx::commands {
namespace {

using std::string_view;

constexpr string_view kPrefix = "-xx:";
constexpr string_view kSeparators = ",; \t\r\n";
constexpr string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr size_t kLongestOptions = size_t{64} << 10;

// A byte order mark, a no-break space and a continued line.
constexpr std::array<string_view, 4> kBlankLike = {"\uFEFF", "\u00A0", "\\\r\n", "\\\n"};

struct Mishap {
  string_view sign;
  string_view advice;
};

constexpr string_view kUseHyphen = "write -XX: with a plain hyphen";
constexpr string_view kUsePlainQuotes = "write plain quotes, or none";
constexpr string_view kKeepJvmOptionsOut = "give the JVM's own options to the JVM";
constexpr string_view kSeparateFlags = "put a comma between two flags";
constexpr std::array<Mishap, 8> kMishaps = {{{"\u2013xx:", kUseHyphen},
                                             {"\u2014xx:", kUseHyphen},
                                             {"\u201C", kUsePlainQuotes},
                                             {"\u2018", kUsePlainQuotes},
                                             {" -x", kKeepJvmOptionsOut},
                                             {" -d", kKeepJvmOptionsOut},
                                             {"\n", "start each line with a flag"},
                                             {kPrefix, kSeparateFlags}}};

bool has_flag_prefix(string_view text) { return ascii::lower(text.substr(0, kPrefix.size())) == kPrefix; }

bool is_quote(char letter) { return letter == '"' || letter == '\''; }

string_view unquoted(string_view text) {
  text = ascii::trim(text);
  const bool quoted = text.size() >= 2 && is_quote(text[0]) && text.find(text[0], 1) == text.size() - 1;
  return quoted ? ascii::trim(text.substr(1, text.size() - 2)) : text;
}

std::string with_plain_blanks(std::string text) {
  for (const string_view blank : kBlankLike) {
    for (size_t at = 0; (at = text.find(blank, at)) != std::string::npos;)
      text.replace(at, blank.size(), 1, ' ');
  }
  return text;
}

void refuse_comments(string_view options) {
  for (size_t at = 0; (at = options.find('#', at)) != string_view::npos; at++) {
    if (at == 0 || ascii::kBlanks.find(options[at - 1]) != string_view::npos) {
      const string_view comment = options.substr(at, options.find('\n', at) - at);
      throw UsageError(fmt::format("take the comment {} out of the flags", cited(ascii::trim(comment))));
    }
  }
}

// Where the flag after the one at `start` begins, with its opening quote.
size_t next_flag(string_view options, size_t start) {
  for (size_t at = start; (at = options.find_first_of(kSeparators, at)) != string_view::npos;) {
    const bool follows_prefix = at >= kPrefix.size() && has_flag_prefix(options.substr(at - kPrefix.size()));
    at = options.find_first_not_of(kSeparators, at);
    if (at == string_view::npos) break;
    if (!follows_prefix && starts_with_flag(options.substr(is_quote(options[at]) ? at + 1 : at))) return at;
  }
  return options.size();
}

}  // namespace

bool starts_with_flag(string_view text) {
  if (has_flag_prefix(text)) return true;
  const bool has_sign = text.starts_with('+') || text.starts_with('-');
  text.remove_prefix(has_sign ? 1 : 0);
  const std::string name = ascii::lower(text.substr(0, text.find_first_not_of(kLetters)));
  const string_view rest = text.substr(name.size());
  const bool has_value = ascii::trim(rest).starts_with('=');
  if (!has_value && !rest.empty() && !is_quote(rest[0]) && kSeparators.find(rest[0]) == string_view::npos)
    return false;
  // A mistyped flag must not vanish into the value before it.
  const bool looks_like_one = has_sign || has_value;
  return (looks_like_one && name.starts_with("nmt")) ||
         std::ranges::any_of(flag_table(), [&](const Flag& flag) {
           const std::string known = ascii::lower(flag.name);
           return name == known || (looks_like_one && is_slip_for(name, known));
         });
}

std::vector<std::string> split_flags(string_view options) {
  if (options.size() > kLongestOptions) {
    throw UsageError(fmt::format("the flags are longer than {} bytes", kLongestOptions));
  }
  const std::string plain = with_plain_blanks(std::string(options));
  options = unquoted(plain);
  refuse_comments(options);
  std::vector<std::string> flags;
  for (size_t start = options.find_first_not_of(kSeparators); start < options.size();) {
    const size_t end = next_flag(options, start);
    const string_view text = options.substr(start, end - start);
    flags.emplace_back(unquoted(text.substr(0, text.find_last_not_of(kSeparators) + 1)));
    start = end;
  }
  return flags;
}

void refuse_run_together(string_view flag) {
  const auto refuse = [&](string_view advice) {
    throw UsageError(fmt::format("bad flag {}: {}", cited(flag), advice));
  };
  const Setting setting(flag);
  const std::string rest = ascii::lower(flag.substr(setting.has_prefix ? kPrefix.size() : 0));
  for (const string_view end : {flag, setting.value}) {
    if (!end.empty() && is_quote(end.front())) refuse("its quotes do not pair up");
  }
  if (!setting.value.empty() && is_quote(setting.value.back())) refuse("its quotes do not pair up");
  for (const Mishap& mishap : kMishaps) {
    if (rest.find(mishap.sign) != std::string::npos) refuse(mishap.advice);
  }
  const std::string value = ascii::lower(setting.value);
  for (const Flag& other : flag_table()) {
    const std::string spelling =
        other.value_form.empty() ? fmt::format("+{}", other.name) : fmt::format("{}=", other.name);
    if (value.find(ascii::lower(spelling)) != std::string::npos) refuse(kSeparateFlags);
  }
}

Setting::Setting(string_view text) : has_prefix(has_flag_prefix(text)) {
  text = ascii::trim(text.substr(has_prefix ? kPrefix.size() : 0));
  if (text.starts_with('+') || text.starts_with('-')) sign = text.substr(0, 1);
  const size_t equals = text.find('=');
  name = ascii::trim(text.substr(0, equals).substr(sign.size()));
  has_value = equals != string_view::npos;
  if (has_value) value = unquoted(text.substr(equals + 1));
}

}  // namespace nmtx::commands
