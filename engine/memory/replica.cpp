#include "memory/replica.hpp"

#include <utility>

namespace tandem::memory {

Replica::Replica(std::shared_ptr<DeviceContext> on, Window in, ByteSet valid)
    : context(std::move(on)), window(std::move(in)), current(std::move(valid)) {}

std::size_t Replica::image_offset() const {
  return static_cast<std::size_t>(static_cast<std::int64_t>(image_bytes_.begin) - window.origin);
}

cl::Event Replica::pack() {
  review_packs();
  cl::Event command = image_->pack(context->kernels, window.allocation->buffer, image_offset());
  packs_.push_back({command, image_bytes_});
  newest_ = Newest::both;
  return command;
}

std::vector<cl::Event> Replica::review_packs() {
  std::vector<cl::Event> pending;
  std::erase_if(packs_, [&](const Pack& pack) {
    // They end in order. A driver that will not say leaves the status as it is.
    cl_int status = CL_QUEUED;
    if (pending.empty()) {
      clGetEventInfo(pack.command(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
                     nullptr);
    }
    if (status > CL_COMPLETE) pending.push_back(pack.command);
    if (status < 0 && pack.can_repeat) newest_ = Newest::image;
    if (status < 0 && !pack.can_repeat) current -= ByteSet(pack.bytes);
    return status <= CL_COMPLETE;
  });
  return pending;
}

Replica::ImageUse Replica::use_as_image(Bytes bytes, const ImageLayout& layout, bool refresh) {
  ImageUse use;
  if (!image_ || image_->layout() != layout || image_bytes_ != bytes) {
    auto replacement = std::make_shared<const DeviceImage>(context->opencl.handle, layout);
    if (is_behind_image()) use.commands.push_back(pack());
    image_ = std::move(replacement);
    image_bytes_ = bytes;
    newest_ = Newest::window;
  }
  if (refresh || newest_ == Newest::window) {
    for (Pack& pack : packs_) pack.can_repeat = false;
    use.commands.push_back(
        image_->unpack(context->kernels, window.allocation->buffer, image_offset()));
    newest_ = Newest::both;
  }
  use.image = image_;
  return use;
}

void Replica::note_written(const ByteSet& bytes, bool through_image) {
  current += bytes;
  if (through_image) {
    newest_ = Newest::image;
  } else if (bytes.hull().overlaps(image_bytes_)) {
    newest_ = Newest::window;
  }
}

}  // namespace tandem::memory
