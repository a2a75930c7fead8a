#include "src/tracker/region_map.h"

#include <algorithm>

namespace nmtx::tracker {
namespace {

RegionMap::Piece with_range(RegionMap::Piece piece, uintptr_t start, uintptr_t end) {
  piece.start = start;
  piece.end = end;
  return piece;
}

bool continues(const RegionMap::Piece& low, const RegionMap::Piece& high) {
  return low.end == high.start && with_range(low, high.start, high.end) == high;
}

}  // namespace

std::vector<RegionMap::Piece> RegionMap::find(uintptr_t start, uintptr_t end, size_t most) const {
  std::vector<Piece> found;
  for (auto at = pieces_.upper_bound(start); start < end && at != pieces_.end() && at->second.start < end;
       ++at) {
    found.push_back(with_range(at->second, std::max(at->second.start, start), std::min(at->second.end, end)));
    if (found.size() == most) break;
  }
  return found;
}

std::vector<RegionMap::Piece> RegionMap::take(uintptr_t start, uintptr_t end) {
  std::vector<Piece> taken = find(start, end);
  for (const Piece& part : taken) {
    const Piece whole = erase(pieces_.upper_bound(part.start));
    if (whole.start < start) insert(with_range(whole, whole.start, start));
    if (whole.end > end) insert(with_range(whole, end, whole.end));
  }
  return taken;
}

void RegionMap::put(Piece piece) {
  if (piece.start >= piece.end) return;
  take(piece.start, piece.end);
  if (const auto low = pieces_.find(piece.start); low != pieces_.end() && continues(low->second, piece)) {
    piece.start = erase(low).start;
  }
  if (const auto high = pieces_.upper_bound(piece.end);
      high != pieces_.end() && continues(piece, high->second)) {
    piece.end = erase(high).end;
  }
  insert(piece);
}

void RegionMap::insert(const Piece& piece) {
  pieces_.emplace(piece.end, piece);
  observer_(piece, 1);
}

RegionMap::Piece RegionMap::erase(Pieces::const_iterator at) {
  Piece piece = at->second;
  pieces_.erase(at);
  observer_(piece, -1);
  return piece;
}

}  // namespace nmtx::tracker
