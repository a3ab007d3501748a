// Layers of float16 images whose channels are last, which is how matrix units want them. They are only for GPUs, and
// only passes::put_channels_last makes them. All but the first have the attributes of window_attributes.
#pragma once

#include <cstdint>

namespace kernlap::ops {

/// Of an image of floats whose channels are first. It adds channels of zeros, up to a multiple of eight.
inline constexpr const char* kToChannelsLast = "kernlap.ToChannelsLast";
/// Of an image, known weights as Conv has them, and an optional bias. Joined, its groups have a multiple of eight
/// channels.
inline constexpr const char* kConvLast = "kernlap.ConvLast";
/// The same, with one filter for each channel.
inline constexpr const char* kDepthwiseLast = "kernlap.DepthwiseLast";
/// It averages, unless it "is_max".
inline constexpr const char* kPoolLast = "kernlap.PoolLast";

/// How many neighbouring groups of `channels` run as one, with zeros among their weights. Narrow ones waste the units.
std::int64_t groups_to_join(std::int64_t groups, std::int64_t channels);

}  // namespace kernlap::ops
