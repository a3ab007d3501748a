// Layers of float16 images whose channels are last, which is how matrix units want them. They are only for GPUs, and
// only passes::put_channels_last makes them. All but the first have the attributes of window_attributes.
#pragma once

namespace kernlap::ops {

/// Of an image of floats whose channels are first. It adds channels of zeros, up to a multiple of eight.
inline constexpr const char* kToChannelsLast = "kernlap.ToChannelsLast";
/// Of an image, known weights as Conv has them, and an optional bias. A "group" has a multiple of eight channels.
inline constexpr const char* kConvLast = "kernlap.ConvLast";
/// The same, with one filter for each channel.
inline constexpr const char* kDepthwiseLast = "kernlap.DepthwiseLast";
/// It averages, unless it "is_max".
inline constexpr const char* kPoolLast = "kernlap.PoolLast";

}  // namespace kernlap::ops
