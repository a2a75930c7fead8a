// The formats are decoded by offset, so that fixtures can stand in for AIX. This holds those offsets against
// the system's own headers.
#include <sys/ldr.h>
#include <sys/procfs.h>

#include <cstddef>

#include "platform/os/aix/formats/load_info.h"
#include "platform/os/aix/formats/procfs.h"

#define NMTX_ASSERT_FIELD(type, field, offset, size) \
  static_assert(offsetof(type, field) == (offset) && sizeof(type::field) == (size))

namespace nmtx::aix {

static_assert(sizeof(void*) == 8, "nmtx is 64-bit: build with -m64 (Open XL) or -maix64 (GCC)");

NMTX_ASSERT_FIELD(ld_info, ldinfo_next, ld_info_layout::kNext, 4);
NMTX_ASSERT_FIELD(ld_info, ldinfo_textorg, ld_info_layout::kTextStart, 8);
NMTX_ASSERT_FIELD(ld_info, ldinfo_textsize, ld_info_layout::kTextSize, 8);
NMTX_ASSERT_FIELD(ld_info, ldinfo_dataorg, ld_info_layout::kDataStart, 8);
NMTX_ASSERT_FIELD(ld_info, ldinfo_datasize, ld_info_layout::kDataSize, 8);
static_assert(offsetof(ld_info, ldinfo_filename) == ld_info_layout::kFileName);

static_assert(sizeof(prmap_t) == prmap_layout::kRecordSize);
NMTX_ASSERT_FIELD(prmap_t, pr_size, prmap_layout::kSize, 8);
NMTX_ASSERT_FIELD(prmap_t, pr_vaddr, prmap_layout::kAddress, 8);
NMTX_ASSERT_FIELD(prmap_t, pr_mapname, prmap_layout::kObjectName, prmap_layout::kObjectNameWidth);
NMTX_ASSERT_FIELD(prmap_t, pr_off, prmap_layout::kFileOffset, 8);
NMTX_ASSERT_FIELD(prmap_t, pr_mflags, prmap_layout::kFlags, 4);
NMTX_ASSERT_FIELD(prmap_t, pr_pathoff, prmap_layout::kPathOffset, 4);
static_assert(MapFlag{MA_EXEC} == MapFlag::Executable && MapFlag{MA_WRITE} == MapFlag::Writable &&
              MapFlag{MA_READ} == MapFlag::Readable && MapFlag{MA_SHARED} == MapFlag::Shared &&
              MapFlag{MA_BREAK} == MapFlag::Break && MapFlag{MA_STACK} == MapFlag::Stack &&
              MapFlag{MA_KERNTEXT} == MapFlag::KernelText);

static_assert(sizeof(psinfo_t) == psinfo_layout::kRecordSize);
NMTX_ASSERT_FIELD(psinfo_t, pr_nlwp, psinfo_layout::kThreadCount, 4);
NMTX_ASSERT_FIELD(psinfo_t, pr_euid, psinfo_layout::kEffectiveUser, 8);
NMTX_ASSERT_FIELD(psinfo_t, pr_egid, psinfo_layout::kEffectiveGroup, 8);
NMTX_ASSERT_FIELD(psinfo_t, pr_ppid, psinfo_layout::kParent, 8);
NMTX_ASSERT_FIELD(psinfo_t, pr_rssize, psinfo_layout::kResidentKib, 8);
static_assert(offsetof(psinfo_t, pr_start) == psinfo_layout::kStartTime);
static_assert(offsetof(psinfo_t, pr_lwp) + offsetof(lwpsinfo_t, pr_sname) == psinfo_layout::kStateLetter);

static_assert(sizeof(pr_sigaction64_t) == sigaction_layout::kRecordSize);
NMTX_ASSERT_FIELD(pr_sigaction64_t, sa_union, sigaction_layout::kHandler, 8);

}  // namespace nmtx::aix
