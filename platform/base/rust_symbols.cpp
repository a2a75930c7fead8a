#include "platform/base/rust_symbols.h"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cstdint>
#include <iterator>
#include <utility>

#include "platform/ascii.h"

namespace nmtx::base {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kBase62Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool append_code_point(uint64_t code, std::string& text) {
  namespace utf = boost::locale::utf;
  if (code < ' ' || code > UINT32_MAX || !utf::is_valid_codepoint(static_cast<utf::code_point>(code)))
    return false;
  utf::utf_traits<char>::encode(static_cast<utf::code_point>(code), std::back_inserter(text));
  return true;
}

// Takes it off the front of `text`.
std::optional<size_t> take_decimal(std::string_view& text) {
  const size_t digits =
      text.starts_with('0') ? 1 : std::min(text.find_first_not_of(kDecimalDigits), text.size());
  const auto value = ascii::to_integer<size_t>(text.substr(0, digits));
  text.remove_prefix(digits);
  return value;
}

// RFC 3492, with "_" for its "-".
std::optional<std::string> from_punycode(std::string_view text) {
  constexpr std::string_view kDigits = "abcdefghijklmnopqrstuvwxyz0123456789";
  constexpr uint64_t kBase = 36;
  constexpr uint64_t kMostThreshold = 26;
  if (text.size() > kLongestRustName) return std::nullopt;
  const size_t plain = text.rfind('_') + 1;
  std::u32string codes(text.begin(), text.begin() + (plain > 0 ? plain - 1 : 0));
  text.remove_prefix(plain);
  for (uint64_t code = 128, place = 0, bias = 72, damping = 700; !text.empty(); damping = 2, place++) {
    uint64_t delta = 0;
    for (uint64_t weight = 1, k = kBase;; k += kBase) {
      const size_t digit = text.empty() ? std::string_view::npos : kDigits.find(text.front());
      if (digit == std::string_view::npos || weight > UINT32_MAX) return std::nullopt;
      text.remove_prefix(1);
      delta += digit * weight;
      const uint64_t threshold = k <= bias ? 1 : std::min(k - bias, kMostThreshold);
      if (digit < threshold) break;
      weight *= kBase - threshold;
    }
    const uint64_t count = codes.size() + 1;
    code += (place + delta) / count;
    place = (place + delta) % count;
    if (code > UINT32_MAX) return std::nullopt;
    codes.insert(place, 1, static_cast<char32_t>(code));
    delta = delta / damping + delta / damping / count;
    for (bias = 0; delta > (kBase - 1) * kMostThreshold / 2; bias += kBase) delta /= kBase - 1;
    bias += kBase * delta / (delta + 38);
  }
  std::string decoded;
  for (const char32_t code : codes) {
    if (!append_code_point(code, decoded)) return std::nullopt;
  }
  return decoded;
}

// "$LT$" is "<", "$u20$" a space, and ".." is "::".
bool append_legacy_segment(std::string_view segment, std::string& name) {
  constexpr std::array<std::pair<std::string_view, char>, 8> kEscapes{{{"SP", '@'},
                                                                       {"BP", '*'},
                                                                       {"RF", '&'},
                                                                       {"LT", '<'},
                                                                       {"GT", '>'},
                                                                       {"LP", '('},
                                                                       {"RP", ')'},
                                                                       {"C", ','}}};
  if (segment.starts_with("_$")) segment.remove_prefix(1);
  while (!segment.empty()) {
    size_t used = 1;
    if (segment.starts_with("..")) {
      name += "::";
      used = 2;
    } else if (segment.starts_with('$')) {
      const size_t end = segment.find('$', 1);
      if (end == std::string_view::npos) return false;
      const std::string_view escape = segment.substr(1, end - 1);
      const auto* known = std::ranges::find(kEscapes, escape, &std::pair<std::string_view, char>::first);
      if (known != kEscapes.end()) {
        name += known->second;
      } else if (!escape.starts_with('u') ||
                 !append_code_point(ascii::to_integer<uint32_t>(escape.substr(1), 16).value_or(0), name)) {
        return false;
      }
      used = end + 1;
    } else {
      name += segment.front();
    }
    segment.remove_prefix(used);
  }
  return true;
}

// A nested name of C++'s, whose last segment is "h" and a hash.
std::optional<std::string> demangle_legacy(std::string_view rest) {
  constexpr size_t kHashSize = 17;
  std::string name;
  for (;;) {
    const size_t size = take_decimal(rest).value_or(0);
    if (size == 0 || size > rest.size()) return std::nullopt;
    const std::string_view segment = rest.substr(0, size);
    rest.remove_prefix(size);
    if (rest == "E" || rest.starts_with("E.")) {
      const bool is_hash = size == kHashSize && segment.starts_with('h') &&
                           segment.find_first_not_of(kHexDigits, 1) == std::string_view::npos;
      return is_hash && !name.empty() ? std::optional(name) : std::nullopt;
    }
    if (!name.empty()) name += "::";
    if (!append_legacy_segment(segment, name)) return std::nullopt;
  }
}

// A fault empties the input, so that every rule and loop ends by itself.
class RustV0Reader {
 public:
  explicit RustV0Reader(std::string_view symbol) : symbol_(symbol), rest_(symbol) {}

  std::optional<std::string> read() && {
    path(true);
    if (!rest_.empty()) silently([&] { path(false); });  // the crate that instantiated it
    if (name_.size() > kLongestRustName || (!failed_ && rest_.empty())) return std::move(name_);
    return std::nullopt;
  }

 private:
  static constexpr int kDeepest = 200;
  static constexpr int kMostSteps = 100'000;

  void fail() {
    failed_ = true;
    rest_ = {};
  }

  char take() {
    const char next = rest_.empty() ? '\0' : rest_.front();
    rest_.empty() ? fail() : rest_.remove_prefix(1);
    return next;
  }

  bool take_if(char wanted) { return rest_.starts_with(wanted) && take() == wanted; }

  void print(std::string_view text) {
    if (is_silent_ || failed_) return;
    name_ += text;
    if (name_.size() > kLongestRustName) fail();
  }

  void silently(auto rule) {
    const bool was_silent = std::exchange(is_silent_, true);
    rule();
    is_silent_ = was_silent;
  }

  void nested(auto rule) {
    ++depth_ > kDeepest || ++steps_ > kMostSteps ? fail() : rule();
    depth_--;
  }

  // Up to an "E". Returns their number.
  size_t list(std::string_view separator, auto rule) {
    size_t count = 0;
    for (; !failed_ && !take_if('E'); count++) {
      if (count > 0) print(separator);
      rule();
    }
    return count;
  }

  void back_reference(auto rule) {
    const uint64_t target = base62();
    if (failed_ || target >= symbol_.size() - rest_.size()) return fail();
    if (is_silent_) return;
    const std::string_view after = std::exchange(rest_, symbol_.substr(target));
    rule();
    if (!failed_) rest_ = after;
  }

  // Hashes may overflow it, and are not shown.
  uint64_t base62() {
    if (take_if('_')) return 0;
    uint64_t value = 0;
    while (!failed_ && !take_if('_')) {
      const size_t digit = kBase62Digits.find(take());
      if (digit == std::string_view::npos) fail();
      value = value * kBase62Digits.size() + digit;
    }
    return value + 1;
  }

  uint64_t tagged_number(char tag) { return take_if(tag) ? base62() + 1 : 0; }

  std::string identifier() {
    const bool is_punycode = take_if('u');
    const std::optional<size_t> size = take_decimal(rest_);
    take_if('_');
    std::optional<std::string> text;
    if (size && *size <= rest_.size() && *size <= kLongestRustName) {
      text = is_punycode ? from_punycode(rest_.substr(0, *size)) : std::string(rest_.substr(0, *size));
      rest_.remove_prefix(*size);
    }
    if (!text) fail();
    return text.value_or("");
  }

  // Apart, so that its strings take no room in the frames that recur.
  [[gnu::noinline]] void last_segment(char space) {
    const uint64_t number = tagged_number('s');
    const std::string name = identifier();
    if (space >= 'A' && space <= 'Z') {
      const std::string kind = space == 'C' ? "closure" : space == 'S' ? "shim" : std::string(1, space);
      print("::{" + kind + (name.empty() ? "" : ":") + name + '#' + std::to_string(number) + '}');
    } else if (!name.empty()) {
      print(space != '\0' ? "::" + name : name);
    }
  }

  // With `leave_open`, returns true if it has left the ">" of generic arguments to its caller.
  bool path(bool is_value, bool leave_open = false) {
    bool is_open = false;
    nested([&] {
      const char tag = take();
      if (tag == 'C') {
        last_segment('\0');
      } else if (tag == 'N') {
        const char space = take();
        path(is_value);
        last_segment(space);
      } else if (tag == 'M' || tag == 'X' || tag == 'Y') {
        implementation(tag);
      } else if (tag == 'I') {
        path(is_value);
        print(is_value ? "::<" : "<");
        list(", ", [&] { generic_argument(); });
        is_open = leave_open;
        if (!is_open) print(">");
      } else if (tag == 'B') {
        back_reference([&] { is_open = path(is_value, leave_open); });
      } else {
        fail();
      }
    });
    return is_open;
  }

  void implementation(char tag) {
    if (tag != 'Y') {
      tagged_number('s');
      silently([&] { path(false); });
    }
    print("<");
    type();
    if (tag != 'M') {
      print(" as ");
      path(false);
    }
    print(">");
  }

  void generic_argument() {
    if (take_if('L')) return lifetime(base62());
    take_if('K') ? constant() : type();
  }

  // It counts back from the one that was bound last.
  [[gnu::noinline]] void lifetime(uint64_t index) {
    constexpr uint64_t kLetters = 26;
    if (index == 0 || is_silent_) return print("'_");
    if (index > lifetimes_) return fail();
    const uint64_t number = lifetimes_ - index;
    print(number < kLetters ? std::string{'\'', static_cast<char>('a' + number)}
                            : "'_" + std::to_string(number));
  }

  void with_binder(auto rule) {
    const uint64_t outer = lifetimes_;
    const uint64_t count = tagged_number('G');
    for (uint64_t bound = 0; bound < count && !failed_ && !is_silent_; bound++) {
      print(bound == 0 ? "for<" : ", ");
      lifetimes_++;
      lifetime(1);
    }
    if (count > 0) print("> ");
    rule();
    lifetimes_ = outer;
  }

  void type() {
    constexpr std::array<std::string_view, 26> kBasicTypes{
        "i8",   "bool", "char", "f64", "str", "f32", "",    "u8", "isize", "usize", "",    "i32", "u32",
        "i128", "u128", "_",    "",    "",    "i16", "u16", "()", "...",   "",      "i64", "u64", "!"};
    if (rest_.substr(0, 1).find_first_of("CNMXYI") == 0) return static_cast<void>(path(false));
    const char tag = take();
    if (tag >= 'a' && tag <= 'z' && !kBasicTypes[tag - 'a'].empty()) return print(kBasicTypes[tag - 'a']);
    nested([&] { compound_type(tag); });
  }

  void compound_type(char tag) {
    switch (tag) {
      case 'A':
      case 'S':
        print("[");
        type();
        if (tag == 'A') {
          print("; ");
          constant();
        }
        return print("]");
      case 'T':
        print("(");
        return print(list(", ", [&] { type(); }) == 1 ? ",)" : ")");
      case 'R':
      case 'Q':
        print("&");
        if (const uint64_t index = take_if('L') ? base62() : 0) {
          lifetime(index);
          print(" ");
        }
        print(tag == 'Q' ? "mut " : "");
        return type();
      case 'P':
      case 'O':
        print(tag == 'P' ? "*const " : "*mut ");
        return type();
      case 'F':
        return with_binder([&] { function_type(); });
      case 'D':
        return trait_object();
      case 'B':
        return back_reference([&] { type(); });
      default:
        return fail();
    }
  }

  void function_type() {
    if (take_if('U')) print("unsafe ");
    if (take_if('K')) {
      std::string abi = take_if('C') ? "C" : identifier();
      std::ranges::replace(abi, '_', '-');
      print("extern \"" + abi + "\" ");
    }
    print("fn(");
    list(", ", [&] { type(); });
    print(")");
    if (take_if('u')) return;
    print(" -> ");
    type();
  }

  void trait_object() {
    print("dyn ");
    with_binder([&] { list(" + ", [&] { trait_bound(); }); });
    if (!take_if('L')) return fail();
    if (const uint64_t index = base62()) {
      print(" + ");
      lifetime(index);
    }
  }

  void trait_bound() {
    bool is_open = path(false, true);
    while (take_if('p')) {
      print(std::exchange(is_open, true) ? ", " : "<");
      print(identifier() + " = ");
      take_if('K') ? constant() : type();
    }
    if (is_open) print(">");
  }

  void constant() {
    const char tag = take();
    if (tag == 'B') return nested([&] { back_reference([&] { constant(); }); });
    tag == 'p' ? print("_") : literal(tag);
  }

  [[gnu::noinline]] void literal(char type_tag) {
    if (std::string_view("ahijlmnostxybc").find(type_tag) == std::string_view::npos) return fail();
    if (take_if('n')) print("-");
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of(kHexDigits));
    rest_.remove_prefix(digits.size());
    if (!take_if('_')) return fail();
    const std::optional<uint64_t> value = ascii::to_integer<uint64_t>(digits, 16);
    std::string text = value ? std::to_string(*value) : "0x" + std::string(digits);
    if (type_tag == 'b') text = value == 0 ? "false" : "true";
    if (type_tag == 'c') {
      text = "'";
      if (!append_code_point(value.value_or(0), text)) text += "\\u{" + std::string(digits) + '}';
      text += '\'';
    }
    print(text);
  }

  std::string_view symbol_;
  std::string_view rest_;
  std::string name_;
  uint64_t lifetimes_ = 0;
  int depth_ = 0;
  int steps_ = 0;
  bool is_silent_ = false;
  bool failed_ = false;
};

}  // namespace

std::optional<std::string> demangle_rust(std::string_view mangled) {
  std::optional<std::string> name;
  if (mangled.starts_with("_ZN")) name = demangle_legacy(mangled.substr(3));
  // What follows a "." or a "$" is a tool's suffix, as in ".llvm.1234".
  if (mangled.starts_with("_R"))
    name = RustV0Reader(mangled.substr(2, mangled.find_first_of(".$") - 2)).read();
  if (name && name->size() > kLongestRustName) {
    size_t end = kLongestRustName - 3;
    while (end > 0 && boost::locale::utf::utf_traits<char>::is_trail((*name)[end])) end--;
    *name = name->substr(0, end) + "...";
  }
  return name && !name->empty() ? name : std::nullopt;
}

}  // namespace nmtx::base
