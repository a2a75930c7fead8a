#include "jni/hotspot/nmt_summary.h"

#include <gtest/gtest.h>

namespace nmtx::jni {
namespace {

TEST(VmReports, CategoriesAreReadInEachJdksForm) {
  const std::vector<VmCategory> categories = categories_in_nmt_summary(
      "Native Memory Tracking:\n\n(Omitting categories weighting less than 1KB)\n\n"
      "Total: reserved=900KB, committed=90KB\n"
      "-                     Class (reserved=40KB, committed=4KB)\n"
      "                            (    reserved=30KB, committed=3KB)\n"
      "-                 Java Heap (reserved=500KB, committed=50KB)\n"
      "                            (mmap: reserved=500KB, committed=50KB, at peak) \n"
      "-        Shared class space (reserved=16KB, committed=12KB, readonly=0KB)\n"
      "-               Arena Chunk (reserved=18014398509481980KB, committed=18014398509481980KB)\n"
      "-                 Cut short (reserved=1KB, commit");
  EXPECT_EQ(categories, (std::vector<VmCategory>{{"Java Heap", 500 << 10, 50 << 10},
                                                 {"Shared class space", 16 << 10, 12 << 10},
                                                 {"Class", 40 << 10, 4 << 10}}));
  EXPECT_TRUE(categories_in_nmt_summary("Native memory tracking is not enabled\n").empty());
}

}  // namespace
}  // namespace nmtx::jni
