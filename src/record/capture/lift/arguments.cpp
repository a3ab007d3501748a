#include "record/capture/lift/arguments.hpp"

#include <cstring>
#include <optional>

#include "base/query.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/lift/store.hpp"
#include "record/capture/memory.hpp"
#include "record/capture/programs.hpp"
#include "record/capture/queues.hpp"

namespace kernlap::capture::lift {
namespace {

using captured::Argument;
using captured::Memory;

struct Setting {
  Argument argument;  ///< Of unknown kind until it is set.
  cl_mem object = nullptr;
  trace::Id allocation = 0;  ///< The object's, by which we see that it is still there.
  const char* svm = nullptr;
  bool is_queue = false;
};

struct Settings {
  trace::Id kernel_object = 0;  ///< Tells a new kernel from an old one at the same address.
  std::vector<Setting> list;
  bool is_indirect = false;
};

struct Arguments {
  HandleMap<Settings> of_kernel;
  HandleMap<std::vector<std::uint32_t>> samplers;
};

Arguments& arguments() { return process_local<Arguments>(); }

template <class Change>
void change_settings(cl_kernel kernel, Change change) {
  const trace::Id object = known_kernel(kernel).object;
  bool is_current = false;
  arguments().of_kernel.update(kernel, [&](const Settings& old) { is_current = old.kernel_object == object; });
  if (!is_current) arguments().of_kernel.set(kernel, {object});
  arguments().of_kernel.update(kernel, change);
}

void set(cl_kernel kernel, cl_uint index, Setting setting) {
  change_settings(kernel, [&](Settings& settings) {
    if (index >= settings.list.size()) settings.list.resize(index + 1);
    settings.list[index] = std::move(setting);
  });
}

/// The bytes that one argument leads to, inside the allocation that owns them.
struct Reach {
  std::size_t argument;
  const void* owner;
  std::size_t begin;
  std::size_t end;
  Memory memory;
  Origin origin;
};

captured::Image describe_image(const Dispatch& next, cl_mem image, cl_mem_object_type type) {
  const auto length = [&](cl_image_info name) {
    return std::max<std::size_t>(query<std::size_t>(next.clGetImageInfo, image, name), 1);
  };
  const auto format = query<cl_image_format>(next.clGetImageInfo, image, CL_IMAGE_FORMAT);
  if (query<cl_uint>(next.clGetImageInfo, image, CL_IMAGE_NUM_MIP_LEVELS) > 1) throw Skip("an image has mipmaps");
  return {.type = type,
          .channel_order = format.image_channel_order,
          .channel_type = format.image_channel_data_type,
          .width = length(CL_IMAGE_WIDTH),
          .height = length(type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_HEIGHT),
          .depth = length(type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_DEPTH)};
}

Reach reach_of_object(const Dispatch& next, std::size_t index, cl_mem object) {
  const auto info = next.clGetMemObjectInfo;
  const auto type = query<cl_mem_object_type>(info, object, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_PIPE) throw Skip("it uses a pipe");
  Reach reach{.argument = index,
              .owner = object,
              .memory = {.kind = Memory::Kind::buffer,
                         .bytes = query<std::size_t>(info, object, CL_MEM_SIZE),
                         .flags = query<cl_mem_flags>(info, object, CL_MEM_FLAGS)},
              .origin = {object}};
  for (cl_mem view = object; (reach.owner = view) != nullptr;) {
    auto* parent = query<cl_mem>(info, view, CL_MEM_ASSOCIATED_MEMOBJECT);
    if (parent == nullptr) break;
    reach.begin += query<std::size_t>(info, std::exchange(view, parent), CL_MEM_OFFSET);
  }
  reach.end = reach.begin + reach.memory.bytes;
  if (type != CL_MEM_OBJECT_BUFFER) {
    const captured::Image image = reach.memory.image = describe_image(next, object, type);
    reach.memory.kind = Memory::Kind::image;
    reach.memory.bytes = query<std::size_t>(next.clGetImageInfo, object, CL_IMAGE_ELEMENT_SIZE) * image.width *
                         image.height * image.depth;
  }
  if (reach.memory.bytes == 0) throw Skip("the driver does not tell the size of an argument");
  return reach;
}

/// The whole block, because a kernel may index backwards from its pointer.
Reach reach_of_pointer(std::size_t index, const char* pointer) {
  const std::string_view block = svm_block_at(pointer);
  if (block.empty()) throw Skip("an argument points to memory that did not come from clSVMAlloc");
  return {
      index, block.data(), 0, block.size(), {.kind = Memory::Kind::svm, .bytes = block.size()}, {.svm = block.data()}};
}

/// `whole` has begun no later than `part`, which overlaps it.
void absorb(const Dispatch& next, Reach& whole, const Reach& part) {
  if (part.origin.object == whole.origin.object) return;
  if (part.memory.kind == Memory::Kind::image || whole.memory.kind == Memory::Kind::image)
    throw Skip("an image shares its memory with another argument");
  auto* owner = static_cast<cl_mem>(const_cast<void*>(whole.owner));
  whole.end = std::max(whole.end, part.end);
  whole.memory.bytes = whole.end - whole.begin;
  whole.memory.flags = query<cl_mem_flags>(next.clGetMemObjectInfo, owner, CL_MEM_FLAGS);
  whole.origin = {owner, whole.begin};
}

}  // namespace

void note_value(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  // A null buffer looks like 8 bytes of local memory, and is set in the same way.
  if (value == nullptr) return set(kernel, index, {{.kind = Argument::Kind::local, .bytes = size}});
  const auto* bytes = static_cast<const unsigned char*>(value);
  Setting setting{{.kind = Argument::Kind::value, .value = {bytes, bytes + size}}};
  void* handle = nullptr;
  if (size == sizeof handle) std::memcpy(static_cast<void*>(&handle), value, size);
  if (const trace::Id allocation = allocation_id(handle); allocation != 0 && svm_block_at(handle).empty()) {
    setting = {{.kind = Argument::Kind::memory}, static_cast<cl_mem>(handle), allocation};
  } else if (std::vector<std::uint32_t> modes = arguments().samplers.get(handle); !modes.empty()) {
    setting = {{.kind = Argument::Kind::sampler, .value = std::move(modes)}};
  } else {
    setting.is_queue = queue_id(static_cast<cl_command_queue>(handle)) != 0;
  }
  set(kernel, index, std::move(setting));
}

void note_svm_pointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  if (pointer == nullptr) return note_value(kernel, index, sizeof pointer, nullptr);
  set(kernel, index, {.argument = {.kind = Argument::Kind::memory}, .svm = static_cast<const char*>(pointer)});
}

void note_indirect_use(cl_kernel kernel, bool is_indirect) {
  change_settings(kernel, [&](Settings& settings) { settings.is_indirect = is_indirect; });
}

void note_clone(cl_kernel clone, cl_kernel original) {
  Settings settings;
  change_settings(original, [&](const Settings& current) { settings = current; });
  settings.kernel_object = known_kernel(clone).object;
  arguments().of_kernel.set(clone, std::move(settings));
}

void note_sampler(const Dispatch& next, cl_sampler sampler) {
  const auto mode = [&](cl_sampler_info name) { return query<cl_uint>(next.clGetSamplerInfo, sampler, name); };
  arguments().samplers.set(
      sampler, {mode(CL_SAMPLER_NORMALIZED_COORDS), mode(CL_SAMPLER_ADDRESSING_MODE), mode(CL_SAMPLER_FILTER_MODE)});
}

std::vector<Origin> describe_arguments(const Dispatch& next, cl_kernel kernel, captured::Launch& launch) {
  Settings settings;
  change_settings(kernel, [&](const Settings& current) { settings = current; });
  if (settings.is_indirect) throw Skip("it follows pointers inside its data");
  settings.list.resize(query<cl_uint>(next.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  std::vector<Reach> reaches;
  for (const Setting& setting : settings.list) {
    const std::size_t index = launch.arguments.size();
    const std::string name = "argument " + std::to_string(index);
    if (setting.argument.kind == Argument::Kind::unknown)
      throw Skip(name + " was not set, or was set through an extension that kernlap does not follow");
    if (setting.is_queue) throw Skip(name + " is a queue on the device");
    if (setting.allocation != allocation_id(setting.object)) throw Skip(name + " has been released");
    Argument& argument = launch.arguments.emplace_back(setting.argument);
    if (argument.kind == Argument::Kind::value)
      refuse_pointers_in(std::string(argument.value.begin(), argument.value.end()));
    if (argument.kind != Argument::Kind::memory) continue;
    const Reach& reach = reaches.emplace_back(setting.svm != nullptr ? reach_of_pointer(index, setting.svm)
                                                                     : reach_of_object(next, index, setting.object));
    argument.offset = static_cast<std::size_t>(setting.svm - reach.origin.svm);
    argument.bytes = reach.memory.bytes - argument.offset;
  }

  // Parts of one buffer that do not overlap stay apart, so that a large pool is not stored whole.
  std::ranges::stable_sort(reaches, {}, &Reach::begin);
  std::vector<Reach> merged;
  for (const Reach& reach : reaches) {
    auto whole =
        std::ranges::find_if(merged, [&](const Reach& it) { return it.owner == reach.owner && it.end > reach.begin; });
    if (whole == merged.end()) whole = merged.insert(whole, reach);
    absorb(next, *whole, reach);
    launch.arguments[reach.argument].memory = static_cast<std::size_t>(whole - merged.begin());
    launch.arguments[reach.argument].offset += reach.begin - whole->begin;
  }
  std::vector<Origin> origins;
  for (const Reach& reach : merged) {
    launch.memories.emplace_back(reach.memory).flags &= CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
    origins.push_back(reach.origin);
  }
  return origins;
}

}  // namespace kernlap::capture::lift
