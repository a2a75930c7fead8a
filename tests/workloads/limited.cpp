// Native half of Limited.java: allocates until it is refused, and keeps its own count of what it holds. It
// never touches a block, and prints its count if the process aborts.
#include <jni.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

namespace {

std::array<void*, 1 << 20> blocks;
std::atomic<size_t> block_count;
std::atomic<size_t> held_bytes;
std::atomic<const char*> outcome;

void* opaque(void* block) {
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

void* grow_first_block(size_t size) {
  void* const grown = std::realloc(blocks[0], held_bytes + size);
  if (grown != nullptr) blocks[0] = grown;
  return grown;
}

void* copy_of_text(size_t size) {
  static std::array<char, 4096> text;
  std::memset(text.data(), 'x', size - 1);
  text.at(size - 1) = '\0';
  return strdup(text.data());
}

[[gnu::noinline]] void* allocate_through(std::string_view function, size_t size) {
  if (function == "calloc") return opaque(std::calloc(1, size));
  if (function == "realloc") return opaque(grow_first_block(size));
  if (function == "aligned_alloc") return opaque(std::aligned_alloc(8, size));
  if (function == "strdup") return opaque(copy_of_text(size));
  if (function == "new") return opaque(operator new(size));
  if (function == "nothrow-new") return opaque(operator new(size, std::nothrow));
  if (function != "posix_memalign") return opaque(std::malloc(size));
  void* block = nullptr;
  errno = posix_memalign(&block, 64, size);
  return block;
}

void take(std::string_view function, size_t size, size_t count) try {
  for (; count > 0; count--) {
    errno = 0;
    void* const block = allocate_through(function, size);
    if (block == nullptr) {
      outcome = errno == ENOMEM ? "ENOMEM" : "null";
      return;
    }
    if (function != "realloc") blocks.at(block_count++) = block;
    held_bytes += size;
  }
} catch (const std::bad_alloc&) {
  outcome = "bad_alloc";
}

void release() {
  for (size_t i = 0; i < block_count || i == 0; i++) std::free(blocks[i]);
  blocks[0] = nullptr;
  block_count = held_bytes = 0;
}

// The runtime allocates for a thread's first exception, its storage and its exit handlers.
void* throw_as_newcomer(void*) {
  thread_local struct Guest {
    ~Guest() { opaque(this); }
  } guest;
  opaque(&guest);
  take("new", 4096, 1);
  return nullptr;
}

// std::thread would allocate.
void run_threads(size_t count, void* (*body)(void*), void* argument) {
  std::array<pthread_t, 16> threads{};
  for (size_t i = 0; i < count; i++) {
    if (pthread_create(&threads.at(i), nullptr, body, argument) != 0) std::abort();
  }
  for (size_t i = 0; i < count; i++) pthread_join(threads[i], nullptr);
}

void* take_without_end(void* size) {
  take("malloc", *static_cast<size_t*>(size), SIZE_MAX);
  return nullptr;
}

void print_count(int) {
  std::array<char, 64> line{};
  const int length = std::snprintf(line.data(), line.size(), "ABORTED %zu\n", held_bytes.load());
  if (write(STDOUT_FILENO, line.data(), length) < 0) _exit(1);
}

}  // namespace

extern "C" JNIEXPORT jstring JNICALL Java_Limited_perform(JNIEnv* env, jclass, jstring name, jlong bytes,
                                                          jlong count) {
  std::array<char, 64> text{};
  env->GetStringUTFRegion(name, 0, env->GetStringLength(name), text.data());
  std::signal(SIGABRT, print_count);
  outcome = "granted";
  const std::string_view action = text.data();
  size_t size = bytes;
  if (action == "release") {
    release();
  } else if (action == "threads") {
    run_threads(count, take_without_end, &size);
  } else if (action == "newcomer") {
    run_threads(1, throw_as_newcomer, nullptr);
  } else {
    take(action, size, count);
  }
  std::snprintf(text.data(), text.size(), "%s %zu", outcome.load(), held_bytes.load());
  return env->NewStringUTF(text.data());
}
