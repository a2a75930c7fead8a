// Changes a loaded object, even where the loader has made it read-only.
#pragma once

#include <sys/mman.h>

#include <type_traits>

#include "platform/binary/elf/elf_image.h"

namespace nmtx::platform {

// Writes one word of a loaded object. The loader's lock keeps two of these apart.
template <typename Word>
bool overwrite(const ElfImage& image, const Word* word, std::type_identity_t<Word> value) {
  const auto address = reinterpret_cast<uintptr_t>(word);
  void* page = reinterpret_cast<void*>(base::round_down_to_page(address));
  const int protection = image.protection_at(address);
  const bool sealed = (protection & PROT_WRITE) == 0;
  if (sealed && mprotect(page, base::page_size(), protection | PROT_WRITE) != 0) return false;
  __atomic_store_n(const_cast<Word*>(word), value, __ATOMIC_SEQ_CST);
  if (sealed) mprotect(page, base::page_size(), protection);
  return true;
}

}  // namespace nmtx::platform
