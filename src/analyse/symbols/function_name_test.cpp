#include "analyse/symbols/function_name.hpp"

#include <gtest/gtest.h>

namespace kernlap::symbols {
namespace {

TEST(FunctionName, HasNoResultParametersOrSuffix) {
  EXPECT_EQ(function_name("blur.constprop.0"), "blur");
  EXPECT_EQ(function_name("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(function_name("_ZNK2cv3ocl6Kernel3runEiPm.cold"), "cv::ocl::Kernel::run");
  EXPECT_EQ(function_name("_Z5applyISt4pairIiiEEvT_"), "apply<std::pair<int, int> >");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_14stepEPFviE"), "(anonymous namespace)::step");
  EXPECT_EQ(function_name("_ZN5ImagelsEi"), "Image::operator<<");
  EXPECT_EQ(function_name("_ZNK5ImagecvbEv"), "Image::operator bool");
  EXPECT_EQ(function_name("_ZZ4mainENKUliE_clEi"), "main::{lambda(int)#1}::operator()");
  EXPECT_EQ(function_name("_Zbroken"), "_Zbroken");
}

}  // namespace
}  // namespace kernlap::symbols
