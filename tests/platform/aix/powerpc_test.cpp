#include <gtest/gtest.h>

#include "platform/cpu/powerpc/back_chain.h"
#include "platform/cpu/powerpc/descriptor.h"
#include "platform/cpu/powerpc/traceback.h"
#include "tests/platform/aix/records.h"

namespace nmtx::powerpc {
namespace {

using testing::Record;

constexpr Abi kAllAbis[] = {kAix64, kAix32, kLittleEndian64};

std::string text_of(Bytes name) { return Reader(name).padded_string(name.size()); }

// "name+displacement", or "none".
std::string function_at(const Record& text, uint64_t pc, Abi abi = kAix64) {
  const auto function = find_function(text.bytes(), pc, abi);
  if (!function) return "none";
  EXPECT_EQ(function->entry + function->displacement, pc);
  return text_of(function->name) + "+" + std::to_string(function->displacement);
}

TEST(Traceback, DecodesEveryFieldInEachAbi) {
  for (const Abi abi : kAllAbis) {
    const Record text = testing::function_with_every_field(abi.order, abi.pointer_size);
    const TracebackTable table = decode_traceback_table(text.bytes(), 12, abi).value_or(TracebackTable());
    EXPECT_EQ(table.language, 12);
    EXPECT_EQ(table.on_condition(), 5);
    EXPECT_EQ(table.fprs_saved(), 5);
    EXPECT_EQ(table.gprs_saved(), 7);
    EXPECT_EQ(table.fixed_parameters, 2);
    EXPECT_EQ(table.float_parameters, 3);
    EXPECT_TRUE(table.parameters_on_stack);
    EXPECT_EQ(table.parameter_types, 0x1234'5678U);
    EXPECT_EQ(table.code_size, 12U);
    EXPECT_EQ(table.handler_mask, 0xABCDU);
    EXPECT_EQ(table.controlled_storage.size(), 8U);
    EXPECT_EQ(Reader(table.controlled_storage, abi.order).skip(4).u32(), 8U);
    EXPECT_EQ(text_of(table.name), "all");
    EXPECT_EQ(table.alloca_register, 31);
    const VectorInfo vectors = table.vector_info.value_or(VectorInfo());
    EXPECT_EQ(vectors.registers_saved, 5);
    EXPECT_EQ(vectors.parameters, 4);
    EXPECT_EQ(vectors.parameter_types, 0xA000'0000U);
    EXPECT_EQ(table.extension_flags, 0x28);
    EXPECT_EQ(table.exception_info, 0x4321U);
  }
}

TEST(Traceback, RefusesATableThatIsCutAnywhere) {
  Record text = testing::function_with_every_field(std::endian::big, 8);
  ASSERT_EQ(function_at(text, 4), "all+4");
  while (!text.data.empty()) {
    text.data.pop_back();
    EXPECT_EQ(function_at(text, 4), "none") << text.data.size();
  }
}

TEST(Traceback, NamesEachInstructionInEachAbi) {
  for (const Abi abi : kAllAbis) {
    Record text(abi.order);
    const size_t second = text.function(2, "first").data.size();
    text.function(3, "second");
    EXPECT_EQ(function_at(text, 0, abi), "first+0");
    EXPECT_EQ(function_at(text, 7, abi), "first+7");
    EXPECT_EQ(function_at(text, second + 8, abi), "second+8");
    EXPECT_EQ(function_at(text, text.data.size(), abi), "none");
    EXPECT_EQ(function_at(text, UINT64_MAX, abi), "none");
  }
}

TEST(Traceback, PassesOverZeroWordsThatStartNoTable) {
  Record text;
  text.instructions(1).u32(0).instructions(1).u32(0).u32(0).u32(0).u32(0).instructions(1);
  text.u32(0).u32(0x0009'2040).u32(0).u32(32).u16(4).text("real");
  EXPECT_EQ(function_at(text, 0), "real+0");
}

TEST(Traceback, DoesNotLendTheNextFunctionsNameToOneWithoutATable) {
  const Record text = Record().instructions(4).function(2, "next");
  EXPECT_EQ(function_at(text, 12), "none");
  EXPECT_EQ(function_at(text, 16), "next+0");
}

TEST(Traceback, ReportsANamelessFunction) { EXPECT_EQ(function_at(Record().function(3, ""), 8), "+8"); }

TEST(Traceback, KeepsTheLongestNameAndFindsTheEndOfAHugeFunction) {
  const std::string name(65535, 'n');
  EXPECT_EQ(function_at(Record().function(100'000, name), 0), name + "+0");
}

TEST(Traceback, RefusesImpossibleCountsAndSizes) {
  const auto table = [](uint32_t flags) { return Record().instructions(2).u32(0).u32(flags).u32(0); };
  EXPECT_EQ(function_at(table(0x0009'2000).u32(8), 0), "+0");
  EXPECT_EQ(function_at(table(0x0009'2000).u32(12), 0), "none") << "it starts before the text";
  EXPECT_EQ(function_at(table(0x000F'2000).u32(8), 0), "none") << "no such language";
  EXPECT_EQ(function_at(table(0x0009'2800).u32(8).u32(0x4000'0000).u32(1), 0), "none") << "too many anchors";
}

TEST(Descriptor, HoldsAnAlignedEntryAndTheToc) {
  const Record data = Record().u64(0x1000'0002).u64(0x1000'0400).u64(0x2000'0000);
  EXPECT_EQ(read_descriptor(data.bytes(), 8, kAix64).value_or(Descriptor()).toc, 0x2000'0000U);
  EXPECT_FALSE(read_descriptor(data.bytes(), 0, kAix64));
  EXPECT_FALSE(read_descriptor(data.bytes(), 16, kAix64));
  EXPECT_EQ(read_descriptor(Record().u32(0x400).u32(9).bytes(), 0, kAix32).value_or(Descriptor()).entry,
            0x400U);
}

// Frames of 32 bytes from 0x7000, each with its back chain and the return address that its callee saved.
std::vector<uint64_t> walk(std::initializer_list<std::pair<uint64_t, uint64_t>> frames, Abi abi) {
  Record stack(abi.order);
  for (const auto& [chain, pc] : frames) {
    stack.number(chain, abi.pointer_size).number(0, abi.pointer_size).number(pc, abi.pointer_size).align(32);
  }
  const BackChain chain(std::as_bytes(std::span(stack.data)), 0x7000, abi);
  std::vector<uint64_t> pcs;
  for (auto frame = chain.caller_of(0x7000); frame; frame = chain.caller_of(frame->sp))
    pcs.push_back(frame->pc);
  return pcs;
}

TEST(BackChain, StopsAtTheEndAndAtAChainThatGoesAstray) {
  for (const Abi abi : kAllAbis) {
    EXPECT_EQ(walk({{0x7020, 0}, {0x7040, 0x104}, {0, 0x208}}, abi), (std::vector<uint64_t>{0x104, 0x208}));
    for (const uint64_t astray : {0x7000, 0x7020, 0x7048, 0x7060, 0x6000, -16}) {
      EXPECT_EQ(walk({{0x7020, 0}, {astray, 0x104}, {0, 0x208}}, abi), std::vector<uint64_t>{0x104})
          << astray;
    }
  }
}

}  // namespace
}  // namespace nmtx::powerpc
