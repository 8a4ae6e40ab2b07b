#include "image.hpp"

#include <optional>
#include <string>

#include "resident.hpp"

namespace tandem::python {
namespace {

using namespace py::literals;

struct ImageType {
  std::string_view name;
  py::ssize_t dimensions = 0;
  std::string_view axes;          ///< For a message.
  std::uint32_t object_type = 0;  ///< OpenCL's constant, where ImageShape needs it.
};

constexpr ImageType image_types[] = {{"image2d_t", 2, "height, width"},
                                     {"image3d_t", 3, "depth, height, width"},
                                     {"image1d_t", 1, "width", 0x10F4},
                                     {"image1d_array_t", 2, "layers, width", 0x10F5},
                                     {"image2d_array_t", 3, "layers, height, width", 0x10F3}};

const ImageType& image_type_of(const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::image2d) return image_types[0];
  if (parameter.kind == Parameter::Kind::image3d) return image_types[1];
  for (const ImageType& type : image_types) {
    if (parameter.type.name.ends_with(type.name)) return type;
  }
  throw ArgumentError(
      "Tandem cannot pass the type " + parameter.type.name +
      " from Python. Use an image1d_t, image2d_t, image3d_t or an array of images.");
}

ImageShape shape_of(const py::array& array, const ImageType& type, const PixelFormat& format) {
  const py::ssize_t dimensions = type.dimensions;
  const bool has_channels = array.ndim() == dimensions + 1 && !format.packed;
  if (has_channels ? array.shape(dimensions) > 4 : array.ndim() != dimensions) {
    const std::string axes(type.axes);
    throw ArgumentError("the kernel takes an " + std::string(type.name) +
                        ", but the array's shape is " + std::string(py::str(array.attr("shape"))) +
                        ". Give it the shape (" + axes + ")" +
                        (format.packed ? ", since each element is a pixel."
                                       : " or (" + axes + ", channels), with up to 4 channels."));
  }
  const auto side = [&](py::ssize_t d) {
    return static_cast<std::size_t>(d < dimensions ? array.shape(dimensions - 1 - d) : 1);
  };
  return {.width = side(0),
          .height = side(1),
          .depth = side(2),
          .channels = has_channels    ? static_cast<unsigned>(array.shape(dimensions))
                      : format.packed ? 4
                                      : 1,
          .values = format.values,
          .object_type = type.object_type,
          .order = format.order,
          .packed = format.packed};
}

/// Whether a two-dimensional image has gaps between its rows, and nowhere else.
bool has_padded_rows(const py::array& array) {
  py::ssize_t row_bytes = array.itemsize();
  for (py::ssize_t d = array.ndim() - 1; d > 0; row_bytes *= array.shape(d--)) {
    if (array.shape(d) != 1 && array.strides(d) != row_bytes) return false;
  }
  return array.shape(0) > 1 && array.strides(0) > row_bytes &&
         (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0;
}

}  // namespace

PixelFormat::PixelFormat(std::string_view order_name, bool is_packed, bool is_normalized)
    : order(choice_of("order of channels", order_name, {"rgba", "rgb", "bgra", "bgr"}) < 2
                ? ImageShape::Order::rgba
                : ImageShape::Order::bgra),
      packed(is_packed),
      values(is_normalized ? ImageShape::Values::normalized : ImageShape::Values::natural) {}

bool is_image(const Parameter& parameter) {
  using enum Parameter::Kind;
  return parameter.kind == image2d || parameter.kind == image3d || parameter.kind == other_image;
}

Memory lend_image(Call& call, py::handle data, Direction direction, const Parameter& parameter,
                  const PixelFormat& format) {
  const py::array array = to_ndarray(data, direction != Direction::in);
  const py::handle lent = find_instance<Resident>(data) ? data : py::handle(array);
  ImageShape shape = shape_of(array, image_type_of(parameter), format);
  if (size_of(to_host_type(array.dtype()).scalar) == 8)
    throw ArgumentError("an image has no 64-bit channels. Convert it, as with astype('float32').");
  if (parameter.kind == Parameter::Kind::image2d && has_padded_rows(array)) {
    if (const std::optional<Memory> rows = call.lend_span(lent, direction)) {
      shape.row_pitch = static_cast<std::size_t>(array.strides(0));
      return rows->image(shape);
    }
  }
  return call.lend(lent, direction).image(shape);
}

void define_samplers(py::module_& module) {
  py::class_<Sampler>(module, "Sampler")
      .def(
          py::init([](bool normalized_coordinates, std::string_view edge, std::string_view filter) {
            return Sampler{
                normalized_coordinates,
                static_cast<Sampler::Edge>(choice_of(
                    "edge", edge, {"none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"})),
                static_cast<Sampler::Filter>(choice_of("filter", filter, {"nearest", "linear"}))};
          }),
          "normalized_coordinates"_a = false, "edge"_a = "clamp_to_edge", "filter"_a = "nearest");
}

}  // namespace tandem::python
