#include "src/model/memory_flags.h"

#include <algorithm>

#include "platform/ascii.h"

namespace nmtx {
inline namespace model {
namespace {

// Each list has blanks between its names.

constexpr std::string_view kWholeFlags =
    "-Xint -Xnoclassgc -Xshare:on -Xshare:off -Xshare:auto -XX:NativeMemoryTracking=off "
    "-XX:NativeMemoryTracking=summary -XX:NativeMemoryTracking=detail -Xgcpolicy:gencon -Xgcpolicy:balanced "
    "-Xgcpolicy:optthruput -Xgcpolicy:optavgpause -Xgcpolicy:metronome -Xcompressedrefs -Xnocompressedrefs";

// A size follows at once. The last three are OpenJ9's.
constexpr std::string_view kSizePrefixes = "-Xmx -Xms -Xmn -Xss -mx -ms -ss -Xmso -Xsoftmx -Xscmx";

constexpr std::string_view kSwitches =
    "UseSerialGC UseParallelGC UseParallelOldGC UseParNewGC UseConcMarkSweepGC UseG1GC UseZGC ZGenerational "
    "UseShenandoahGC UseEpsilonGC ZUncommit ShenandoahUncommit ShrinkHeapInSteps AggressiveHeap "
    "UseAdaptiveSizePolicy DisableExplicitGC ExplicitGCInvokesConcurrent UseStringDeduplication "
    "AlwaysPreTouch AlwaysPreTouchStacks UseLargePages UseTransparentHugePages UseHugeTLBFS UseSHM UseNUMA "
    "UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders UseContainerSupport "
    "UseCGroupMemoryLimitForHeap ClassUnloading ClassUnloadingWithConcurrentMark CMSClassUnloadingEnabled "
    "TieredCompilation SegmentedCodeCache UseCodeCacheFlushing UseDynamicNumberOfGCThreads "
    "UseDynamicNumberOfCompilerThreads UseJVMCICompiler ExitOnOutOfMemoryError CrashOnOutOfMemoryError "
    "HeapDumpOnOutOfMemoryError";

constexpr std::string_view kNumericFlags =
    "MaxHeapSize MinHeapSize InitialHeapSize SoftMaxHeapSize NewSize MaxNewSize OldSize NewRatio "
    "SurvivorRatio MinHeapFreeRatio MaxHeapFreeRatio MaxRAM MaxRAMPercentage MinRAMPercentage "
    "InitialRAMPercentage MaxRAMFraction MinRAMFraction InitialRAMFraction MaxDirectMemorySize MetaspaceSize "
    "MaxMetaspaceSize MinMetaspaceFreeRatio MaxMetaspaceFreeRatio CompressedClassSpaceSize PermSize "
    "MaxPermSize ReservedCodeCacheSize InitialCodeCacheSize ProfiledCodeHeapSize NonProfiledCodeHeapSize "
    "NonNMethodCodeHeapSize ThreadStackSize VMThreadStackSize CompilerThreadStackSize CICompilerCount "
    "TieredStopAtLevel ActiveProcessorCount ParallelGCThreads ConcGCThreads G1ConcRefinementThreads "
    "G1HeapRegionSize G1ReservePercent G1NewSizePercent G1MaxNewSizePercent G1PeriodicGCInterval "
    "InitiatingHeapOccupancyPercent CMSInitiatingOccupancyFraction MaxGCPauseMillis MaxTenuringThreshold "
    "MarkStackSize MarkStackSizeMax ZUncommitDelay ZCollectionInterval ShenandoahUncommitDelay "
    "SoftRefLRUPolicyMSPerMB LargePageSizeInBytes ObjectAlignmentInBytes StringTableSize "
    "TrimNativeHeapInterval";

bool is_listed(std::string_view names, std::string_view name) {
  return std::ranges::count(ascii::split(names), name) > 0;
}

// "4096", "75.0", "512m".
bool is_amount(std::string_view value) {
  constexpr size_t kMostDigits = 20;
  if (value.find_last_of("kKmMgGtT") == value.size() - 1) value = value.substr(0, value.size() - 1);
  return !value.empty() && value.size() <= kMostDigits &&
         value.find_first_not_of(".0123456789") == std::string_view::npos;
}

}  // namespace

bool is_memory_flag(std::string_view argument) {
  if (is_listed(kWholeFlags, argument)) return true;
  if (argument.starts_with("-XX:+") || argument.starts_with("-XX:-"))
    return is_listed(kSwitches, argument.substr(5));
  if (const size_t equals = argument.find('='); equals != std::string_view::npos) {
    return argument.starts_with("-XX:") && is_listed(kNumericFlags, argument.substr(4, equals - 4)) &&
           is_amount(argument.substr(equals + 1));
  }
  return std::ranges::any_of(ascii::split(kSizePrefixes), [argument](std::string_view prefix) {
    return argument.starts_with(prefix) && is_amount(argument.substr(prefix.size()));
  });
}

}  // namespace model
}  // namespace nmtx
