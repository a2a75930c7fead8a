#include "platform/binary/xcoff/formats/archive.h"

#include <charconv>
#include <string>

namespace nmtx::aix {
namespace {

constexpr std::string_view kArchiveMagic = "<bigaf>\n";
constexpr uint64_t kFirstMemberField = 68;
constexpr size_t kOffsetWidth = 20;

// Within a member's header.
constexpr uint64_t kNameLengthField = 108;
constexpr size_t kNameLengthWidth = 4;
constexpr uint64_t kTrailerSize = 2;

uint64_t read_decimal(powerpc::Reader& reader, size_t width) {
  const std::string digits = reader.padded_string(width);
  uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

}  // namespace

std::vector<powerpc::Bytes> archive_members(powerpc::Bytes archive, std::string_view name) {
  powerpc::Reader reader(archive);
  if (reader.padded_string(kArchiveMagic.size()) != kArchiveMagic) return {};

  std::vector<powerpc::Bytes> found;
  uint64_t member = read_decimal(reader.seek(kFirstMemberField), kOffsetWidth);
  // Members lie in any order, so only their number can tell that a damaged chain goes round.
  for (uint64_t room = archive.size() / kNameLengthField; member != 0 && room > 0; --room) {
    const uint64_t size = read_decimal(reader.seek(member), kOffsetWidth);
    const uint64_t next = read_decimal(reader, kOffsetWidth);
    const uint64_t name_length = read_decimal(reader.seek(member + kNameLengthField), kNameLengthWidth);
    if (name_length == name.size() && reader.padded_string(name_length) == name) {
      found.push_back(archive.slice(reader.offset() + name_length % 2 + kTrailerSize, size));
    }
    member = next;
  }
  return found;
}

}  // namespace nmtx::aix
