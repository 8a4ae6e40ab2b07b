#include "memory/replica.hpp"

#include <span>
#include <utility>

#include "memory/arithmetic.hpp"

namespace tandem::memory {

Replica::Replica(std::shared_ptr<DeviceContext> on, Window in, ByteSet valid)
    : context(std::move(on)), window(std::move(in)), current(std::move(valid)) {}

ByteSet Replica::whole_pixels(const ByteSet& bytes) const {
  const std::uint64_t pixel = image_->layout().pixel_bytes;
  std::vector<Bytes> pixels;
  (bytes & ByteSet(image_bytes_)).shifted(-image_origin()).for_each_range([&](Bytes range) {
    pixels.push_back({range.begin / pixel * pixel, round_up(range.end, pixel)});
  });
  return ByteSet(std::move(pixels)).shifted(image_origin());
}

void Replica::update_window(const ByteSet& bytes, std::vector<cl::Event>& commands) {
  review_copies();
  if (only_in_image_.empty()) return;
  const ByteSet pixels = whole_pixels(bytes) & only_in_image_;
  whole_pixels(pixels & current).for_each_range([&](Bytes range) {
    const std::size_t before = commands.size();
    image_->copy_to(context->kernels, range.shifted(-image_origin()), window.allocation->buffer,
                    image_origin() - window.origin, commands);
    for (const cl::Event& command : std::span(commands).subspan(before))
      copies_.push_back({command, range, ByteSet(range)});
  });
  only_in_image_ -= pixels;
}

std::vector<cl::Event> Replica::review_copies() {
  std::vector<cl::Event> pending;
  std::erase_if(copies_, [&](const CopyToWindow& copy) {
    // They end in order. A driver that will not say leaves the status as it is.
    cl_int status = CL_QUEUED;
    if (pending.empty()) {
      clGetEventInfo(copy.command(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
                     nullptr);
    }
    if (status > CL_COMPLETE) pending.push_back(copy.command);
    if (status < 0) {
      only_in_image_ += copy.repeatable;
      current -= ByteSet(copy.bytes) - copy.repeatable;
    }
    return status <= CL_COMPLETE;
  });
  return pending;
}

std::shared_ptr<const DeviceImage> Replica::image_with(const ByteSet& bytes) const {
  if (!image_ || image_->layout().host || !bytes.is_one_range()) return nullptr;
  const Bytes pixels = bytes.hull().shifted(-image_origin());
  const std::uint64_t pixel = image_->layout().pixel_bytes;
  const bool has_them = in_image_.covers(bytes) && current.covers(bytes) &&
                        pixels.begin % pixel == 0 && pixels.end % pixel == 0;
  return has_them ? image_ : nullptr;
}

Replica::ImageUse Replica::use_as_image(Bytes all, const ImageLayout& layout, const ByteSet& needed,
                                        const ByteSet& uploaded) {
  ImageUse use;
  if (image_) drop_from_image(uploaded);
  if (!image_ || image_->layout() != layout || image_bytes_ != all) {
    auto replacement = std::make_shared<const DeviceImage>(context->opencl.handle, layout);
    if (image_) {
      update_window(ByteSet(image_bytes_), use.commands);
      drop_from_image(ByteSet(image_bytes_));
    }
    image_ = std::move(replacement);
    image_bytes_ = all;
  }
  (needed - in_image_).for_each_range([&](Bytes range) {
    image_->copy_from(context->kernels, range.shifted(-image_origin()), window.allocation->buffer,
                      image_origin() - window.origin, use.commands);
  });
  in_image_ += needed;
  use.image = image_;
  return use;
}

void Replica::note_written(const ByteSet& bytes, bool through_image) {
  current += bytes;
  std::erase_if(downloads, [&](const auto& download) { return download.second.overlaps(bytes); });
  if (through_image) {
    in_image_ += bytes;
    only_in_image_ += bytes;
  } else if (image_) {
    drop_from_image(bytes);
  }
}

void Replica::drop_from_image(const ByteSet& bytes) {
  const ByteSet pixels = whole_pixels(bytes);
  in_image_ -= pixels;
  only_in_image_ -= pixels;
  for (CopyToWindow& copy : copies_) copy.repeatable -= pixels;
}

}  // namespace tandem::memory
