// An array whose copies share their unchanged chunks, so that each snapshot can own a large table cheaply.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace nmtx {
inline namespace model {

template <typename T>
class SharedArray {
 public:
  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return (*chunks_[index / kChunk])[index % kChunk]; }

  void push_back(const T& value) {
    if (size_ / kChunk == chunks_.size()) chunks_.push_back(std::make_shared<Chunk>());
    own_chunk_of(size_).push_back(value);
    size_++;
  }

  void set(size_t index, const T& value) { own_chunk_of(index)[index % kChunk] = value; }

 private:
  using Chunk = std::vector<T>;
  static constexpr size_t kChunk = 1024;

  Chunk& own_chunk_of(size_t index) {
    std::shared_ptr<Chunk>& chunk = chunks_[index / kChunk];
    if (chunk.use_count() > 1) chunk = std::make_shared<Chunk>(*chunk);
    return *chunk;
  }

  std::vector<std::shared_ptr<Chunk>> chunks_;
  size_t size_ = 0;
};

}  // namespace model
}  // namespace nmtx
