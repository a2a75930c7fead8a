#include "platform/base/rust_symbols.h"

#include <gtest/gtest.h>

#include "platform/modules.h"

namespace nmtx::base {
namespace {

// The symbols are rustc 1.95's, and the names are what c++filt makes of them, less the hashes.
TEST(RustSymbols, BothFormsAreDemangled) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"_ZN4shop4main17h00330a5efbb668baE", "shop::main"},
      {"_ZN4shop4main17h00330a5efbb668baE.llvm.123", "shop::main"},
      {"_ZN55_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$shop..Pool$GT$4take28_$u7b$$u7b$closure$u7d$$u7d$"
       "17hdcf43c143efb439eE",
       "<alloc::vec::Vec<T> as shop::Pool>::take::{{closure}}"},
      {"_RNvCsbxQjNsTKZZh_4shop4main.llvm.123", "shop::main"},
      {"_RINvCsbxQjNsTKZZh_4shop4keepATReOdEj4_EB2_", "shop::keep::<[(&str, *mut f64); 4]>"},
      {"_RINvCsbxQjNsTKZZh_4shop4keepThEEB2_", "shop::keep::<(u8,)>"},
      {"_RINvCsbxQjNsTKZZh_4shop4keepDG_INtNtNtCsgEmfK2I1SDS_4core3ops8function2FnTRL0_eEEp6OutputbEL_EB2_",
       "shop::keep::<dyn for<'a> core::ops::function::Fn<(&'a str,), Output = bool>>"},
      {"_RINvCsbxQjNsTKZZh_4shop4keepFG0_UKCRL1_hQL0_SxERL1_hEB2_",
       "shop::keep::<for<'a, 'b> unsafe extern \"C\" fn(&'a u8, &'b mut [i64]) -> &'a u8>"},
      {"_RNCNvXs_CsbxQjNsTKZZh_4shopINtNtCslNYArtu3iFV_5alloc3vec3VechENtB6_4Pool4take0B6_",
       "<alloc::vec::Vec<u8> as shop::Pool>::take::{closure#0}"},
      {"_RNvMCsbxQjNsTKZZh_4shopINtB2_u9Gre_6ka8iKj3_Kb1_Kc78_Kln7_Eu6ruqt3zB2_",
       "<shop::Größe<3, true, 'x', -7>>::保存"},
  };
  for (const auto& [mangled, name] : cases) EXPECT_EQ(platform::demangle(mangled), name);
}

TEST(RustSymbols, OtherNamesAreLeftToCppOrAlone) {
  EXPECT_EQ(platform::demangle("_ZN4shop4mainEv"), "shop::main()");
  EXPECT_EQ(platform::demangle("_ZN4shop17hello_there_worldE"), "shop::hello_there_world");
  for (const std::string_view name : {"_R", "_Resume", "_RNvC4shop9main", "_RNvB_4main"})
    EXPECT_EQ(platform::demangle(name), name);
}

TEST(RustSymbols, DepthAndLengthAreBounded) {
  EXPECT_EQ(demangle_rust("_RIC1a" + std::string(1'000'000, 'R') + "hE"), std::nullopt);
  // Each tuple holds the one before it twice.
  const std::string name =
      demangle_rust("_RIC1aTTTTTTTTTTTTThhEBf_EBe_EBd_EBc_EBb_EBa_EB9_EB8_EB7_EB6_EB5_EB4_EE").value_or("");
  EXPECT_EQ(name.size(), kLongestRustName);
  EXPECT_TRUE(name.starts_with("a::<(((((((((((((u8, u8), (u8, u8)), ") && name.ends_with("...")) << name;
}

}  // namespace
}  // namespace nmtx::base
