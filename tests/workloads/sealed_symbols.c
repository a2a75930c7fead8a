// Preloaded, it refuses to make a library's read-only segments writable, as a security policy may. Symbol
// tables lie there, and import slots do not.
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_in_read_only_segment(struct dl_phdr_info* module, size_t size, void* page) {
  (void)size;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    const ElfW(Addr) offset = (ElfW(Addr))page - module->dlpi_addr - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0 && offset < segment->p_memsz) return 1;
  }
  return 0;
}

int mprotect(void* addr, size_t len, int prot) {
  if ((prot & PROT_WRITE) != 0 && len == (size_t)getpagesize() &&
      dl_iterate_phdr(is_in_read_only_segment, addr)) {
    errno = EACCES;
    return -1;
  }
  return (int)syscall(SYS_mprotect, addr, len, prot);
}
