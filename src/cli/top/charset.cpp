#include "src/cli/top/charset.h"

#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "src/formats/text.h"

namespace nmtx::cli::top {
namespace {

std::vector<UChar32> characters_of(std::string_view text) {
  const auto wide = icu::UnicodeString::fromUTF8(text);
  std::vector<UChar32> characters;
  for (int32_t at = 0; at < wide.length(); at = wide.moveIndex32(at, 1))
    characters.push_back(wide.char32At(at));
  return characters;
}

std::string utf8_of(UChar32 character) {
  std::string text;
  return icu::UnicodeString(character).toUTF8String(text);
}

size_t width_of(UChar32 character) {
  if ((U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const int32_t width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

}  // namespace

size_t columns_of(std::string_view text) {
  size_t columns = 0;
  for (const UChar32 character : characters_of(text)) columns += width_of(character);
  return columns;
}

Charset::Charset(const char* name) {
  for (const char* choice : {name, "US-ASCII"}) {
    UErrorCode status = U_ZERO_ERROR;
    converter_.reset(ucnv_open(choice, &status), ucnv_close);
    // What the set lacks is dropped, and so has no bytes.
    ucnv_setFromUCallBack(converter_.get(), UCNV_FROM_U_CALLBACK_SKIP, nullptr, nullptr, nullptr, &status);
    if (converter_) return;
  }
  throw std::runtime_error("ICU has no converter for ASCII");
}

bool Charset::has(std::string_view text) const {
  return std::ranges::none_of(characters_of(text),
                              [&](UChar32 each) { return encode(utf8_of(each)).empty(); });
}

std::string Charset::fit(std::string_view name, size_t columns) const {
  std::string whole;
  for (const UChar32 character : characters_of(formats::printable(name))) {
    const std::string text = utf8_of(character);
    whole += character < 0x80 || has(text) ? text
             : character <= 0xffff         ? fmt::format("\\u{:04x}", character)
                                           : fmt::format("\\U{:08x}", character);
  }
  if (columns_of(whole) <= columns) return whole;
  if (columns == 0) return "";

  std::string cut;
  size_t used = 1;
  for (const UChar32 character : characters_of(whole)) {
    used += width_of(character);
    if (used > columns) break;
    cut += utf8_of(character);
  }
  return cut + (has("…") ? "…" : ">");
}

std::string Charset::encode(std::string_view text) const {
  const auto wide = icu::UnicodeString::fromUTF8(text);
  std::string bytes(UCNV_GET_MAX_BYTES_FOR_STRING(wide.length(), ucnv_getMaxCharSize(converter_.get())),
                    '\0');
  UErrorCode status = U_ZERO_ERROR;
  bytes.resize(wide.extract(bytes.data(), static_cast<int32_t>(bytes.size()), converter_.get(), status));
  return bytes;
}

}  // namespace nmtx::cli::top
