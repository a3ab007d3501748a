#include "record/capture/lift/snapshot.hpp"

#include "base/query.hpp"

namespace kernlap::capture::lift {
namespace {

constexpr std::size_t kPieceBytes = 4 << 20;

[[noreturn]] void fail_to_read(cl_int status) {
  throw Skip("the driver refused to read its memory, with status " + std::to_string(status));
}

}  // namespace

Snapshot::~Snapshot() {
  if (last_ != nullptr) next_.clReleaseEvent(last_);
}

void Snapshot::prepare(std::span<const captured::Memory> memories) {
  for (const captured::Memory& memory : memories) drafts_.emplace_back(memory.bytes);
}

std::vector<Snapshot::Piece> Snapshot::pieces_of(const captured::Memory& memory) {
  // A buffer counts as one row of single bytes.
  const captured::Image& image = memory.image;
  const std::array lengths = memory.kind == captured::Memory::Kind::image
                                 ? std::array{image.width, image.height, image.depth}
                                 : std::array<std::size_t, 3>{memory.bytes, 1, 1};
  const std::size_t pixel = memory.bytes / (lengths[0] * lengths[1] * lengths[2]);
  std::array<std::size_t, 3> step{};
  for (std::size_t axis = 0, room = kPieceBytes / pixel; axis < 3; room /= lengths[axis++])
    step[axis] = std::clamp<std::size_t>(room, 1, lengths[axis]);
  std::vector<Piece> pieces;
  std::size_t offset = 0;
  for (std::size_t z = 0; z < lengths[2]; z += step[2]) {
    for (std::size_t y = 0; y < lengths[1]; y += step[1]) {
      for (std::size_t x = 0; x < lengths[0]; x += step[0]) {
        const std::array region{std::min(step[0], lengths[0] - x), std::min(step[1], lengths[1] - y),
                                std::min(step[2], lengths[2] - z)};
        offset +=
            pieces.emplace_back(offset, pixel * region[0] * region[1] * region[2], std::array{x, y, z}, region).bytes;
      }
    }
  }
  return pieces;
}

template <class Enqueue>
void Snapshot::chain(Enqueue enqueue, std::span<char> mapping) {
  const std::span<const cl_event> waits = last_ != nullptr ? std::span(&last_, 1) : first_waits_;
  cl_event event = nullptr;
  const cl_int status = enqueue(static_cast<cl_uint>(waits.size()), waits.empty() ? nullptr : waits.data(), &event);
  if (status != CL_SUCCESS) {
    if (!mapping.empty()) unmap(mapping);
    fail_to_read(status);
  }
  if (last_ != nullptr) next_.clReleaseEvent(last_);
  next_.clRetainEvent(last_ = event);
  reads_.push_back({mapping, event});
}

void Snapshot::read_piece(const Draft& draft, const Origin& origin, bool is_image, const Piece& piece, cl_mem staging) {
  const std::size_t* corner = piece.corner.data();
  const std::size_t* region = piece.region.data();
  const std::size_t offset = origin.offset + piece.offset;
  if (staging != nullptr) {
    chain([&](auto... rest) {
      return is_image ? next_.clEnqueueCopyImageToBuffer(queue_, origin.object, staging, corner, region, 0, rest...)
                      : next_.clEnqueueCopyBuffer(queue_, origin.object, staging, offset, 0, piece.bytes, rest...);
    });
  }
  const std::span<char> target = draft.map(piece.offset, piece.bytes);
  const auto read = [&](auto... rest) {
    if (staging != nullptr)
      return next_.clEnqueueReadBuffer(queue_, staging, CL_FALSE, 0, piece.bytes, target.data(), rest...);
    if (origin.svm != nullptr)
      return next_.clEnqueueSVMMemcpy(queue_, CL_FALSE, target.data(), origin.svm + offset, piece.bytes, rest...);
    if (is_image)
      return next_.clEnqueueReadImage(queue_, origin.object, CL_FALSE, corner, region, 0, 0, target.data(), rest...);
    return next_.clEnqueueReadBuffer(queue_, origin.object, CL_FALSE, offset, piece.bytes, target.data(), rest...);
  };
  chain(read, target);
  advance();
}

void Snapshot::read(std::span<const captured::Memory> memories, std::span<const Origin> origins,
                    std::span<const cl_event> waits) {
  first_waits_ = waits;
  for (std::size_t index = 0; index < memories.size(); ++index) {
    const Origin& origin = origins[index];
    const cl_mem_flags flags =
        origin.svm != nullptr ? 0 : query<cl_mem_flags>(next_.clGetMemObjectInfo, origin.object, CL_MEM_FLAGS);
    // What the host may not read goes through a buffer that it may.
    std::unique_ptr<_cl_mem, decltype(next_.clReleaseMemObject)> staging(nullptr, next_.clReleaseMemObject);
    if ((flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) != 0) {
      cl_int status = CL_SUCCESS;
      auto* context = query<cl_context>(next_.clGetCommandQueueInfo, queue_, CL_QUEUE_CONTEXT);
      staging.reset(next_.clCreateBuffer(context, 0, std::min(kPieceBytes, memories[index].bytes), nullptr, &status));
      if (staging == nullptr) fail_to_read(status);
    }
    for (const Piece& piece : pieces_of(memories[index]))
      read_piece(drafts_[index], origin, memories[index].kind == captured::Memory::Kind::image, piece, staging.get());
  }
  next_.clFlush(queue_);
}

std::size_t Snapshot::advance() {
  for (; !reads_.empty(); reads_.pop_front()) {
    const auto [mapping, event] = reads_.front();
    const auto status = query<cl_int>(next_.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status > CL_COMPLETE) break;
    has_failed_ |= status < CL_COMPLETE;
    if (!mapping.empty()) unmap(mapping);
    next_.clReleaseEvent(event);
  }
  return reads_.size();
}

std::string Snapshot::publish(std::size_t memory, bool may_hold_pointers) const {
  if (has_failed_) throw Skip("it, or a command that it waited for, failed");
  if (may_hold_pointers) drafts_[memory].refuse_pointers();
  return drafts_[memory].publish();
}

}  // namespace kernlap::capture::lift
