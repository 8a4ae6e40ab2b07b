#include "cli/binding.hpp"

#include <map>

#include "cli/input.hpp"
#include "cli/numbers.hpp"
#include "cli/parameters.hpp"
#include "cli/reach.hpp"
#include "platform/text.hpp"

namespace tandem::cli {
namespace {

HostType host_type_of(const Type& type) {
  return {type.scalar, std::max<std::size_t>(type.size, 1)};
}

bool names_npy_file(std::string_view text) { return platform::lower_case(text).ends_with(".npy"); }

Value bind_value(const std::string& text, const Type& type, Files& files) {
  if (names_npy_file(text)) {
    const std::vector<char> data = fit(files.read_array(text), type).array.data;
    if (type.size != 0 && data.size() != type.size) {
      refuse("it holds {} of {}, but the kernel takes one, by value. Save just that one.",
             data.size() / type.size, type.name);
    }
    return {{data.begin(), data.end()}, {type.scalar, data.size()}};
  }
  if (type.scalar == Scalar::none) {
    refuse("the kernel takes {} by value. Give a .npy file that holds one.", type.name);
  }

  const auto numbers = parts(text, ',');
  if (numbers.size() != type.lanes) {
    refuse("the kernel takes {}, which is {}, not {}. Write decimals with a point.", type.name,
           type.lanes == 1 ? "one number" : fmt::format("{} numbers between commas", type.lanes),
           numbers.size());
  }
  Value value{"", host_type_of(type)};
  for (const std::string_view number : numbers) value.bytes += parse_number(number, type.scalar);
  value.bytes.resize(type.size);
  return value;
}

Local bind_local(std::string_view text, const Type& type) {
  const auto size = after("local:", text);
  if (!size) refuse("the kernel takes __local memory. Give its size, as local:BYTES.");
  const HostType element = host_type_of(type);
  const std::uint64_t bytes = parse_count(*size);
  if (bytes == 0 || bytes % element.size != 0) {
    refuse("the size is in bytes. Give a positive multiple of {}, the size of {}.", element.size,
           type.name);
  }
  return {bytes / element.size, element};
}

Sampler bind_sampler(std::string_view text) {
  using Edge = Sampler::Edge;
  const std::map<std::string, Edge> edges{{"none", Edge::none},
                                          {"clamp_to_edge", Edge::clamp_to_edge},
                                          {"clamp", Edge::clamp},
                                          {"repeat", Edge::repeat},
                                          {"mirrored_repeat", Edge::mirrored_repeat}};
  Sampler sampler;
  for (const std::string& word : platform::split(platform::lower_case(text), ',')) {
    if (edges.contains(word)) {
      sampler.edge = edges.at(word);
    } else if (word == "nearest" || word == "linear") {
      sampler.filter = word == "linear" ? Sampler::Filter::linear : Sampler::Filter::nearest;
    } else if (word == "normalized") {
      sampler.normalized_coordinates = true;
    } else {
      refuse(
          "'{}' does not describe a sampler. Give, between commas: nearest or linear; none, "
          "clamp_to_edge, clamp, repeat or mirrored_repeat; normalized.",
          word);
    }
  }
  return sampler;
}

Binding bind_buffer(Buffer buffer, HostType type, const Parameter& parameter,
                    std::optional<ImageShape> shape = {}) {
  buffer.scalar = type.scalar;
  std::vector<char>& data = buffer.array.data;
  const bool read_only = parameter.read_only || parameter.kind == Parameter::Kind::constant;
  return {Memory{.data = reinterpret_cast<std::byte*>(data.data()),
                 .bytes = data.size(),
                 .type = type,
                 .direction = read_only ? Direction::in : Direction::inout,
                 .shape = shape},
          std::move(buffer)};
}

Binding bind_pointer(const std::string& text, const Parameter& parameter, const Reach& reach,
                     Files& files) {
  Type type = parameter.type;
  if (platform::lower_case(text) == "null") return {nullptr};
  if (const auto count = after("zeros:", text)) {
    return bind_buffer(zeros(parse_count(*count), type), host_type_of(type), parameter);
  }
  if (std::error_code ignored;
      !names_npy_file(text) && !std::filesystem::exists(platform::from_utf8(text), ignored)) {
    refuse("the kernel takes an array of {}. Give a .npy file, zeros:COUNT or null.", type.name);
  }
  npy::Array array = files.read_array(text);
  if (reach.kind == Reach::Kind::reduced && array.dtype.members.size() == 1) {
    // A compare-and-swap loop updates floats through a pointer to integers.
    const Scalar held = array.dtype.members.front().scalar;
    if (is_floating(held) && size_of(held) == size_of(type.scalar)) type.scalar = held;
  }
  return bind_buffer(fit(std::move(array), type), host_type_of(type), parameter);
}

Binding bind_image(const std::string& text, const Parameter& parameter, Files& files) {
  const auto normalized = after("normalized:", text);
  if (after("zeros:", text)) refuse("an image needs a shape and a dtype. Give a .npy file.");
  npy::Array array = files.read_array(std::string(normalized.value_or(text)));
  ImageShape shape = image_shape(array, parameter.kind == Parameter::Kind::image2d ? 2 : 3);
  if (normalized) shape.values = ImageShape::Values::normalized;
  const HostType type{array.dtype.members.front().scalar, array.dtype.size};
  return bind_buffer({std::move(array)}, type, parameter, shape);
}

Binding bind_one(const std::string& text, const Parameter& parameter, const Reach& reach,
                 Files& files) {
  using Kind = Parameter::Kind;
  switch (parameter.kind) {
    case Kind::value:
      return {bind_value(text, parameter.type, files)};
    case Kind::local:
      return {bind_local(text, parameter.type)};
    case Kind::sampler:
      return {bind_sampler(text)};
    case Kind::global:
    case Kind::constant:
      return bind_pointer(text, parameter, reach, files);
    case Kind::image2d:
    case Kind::image3d:
      return bind_image(text, parameter, files);
    default:
      refuse("Tandem cannot pass {}. Use a buffer or an image.", parameter.type.name);
  }
}

Memory& memory_of(Binding& binding) {
  auto* const memory = std::get_if<Memory>(&binding.argument);
  if (!memory) refuse("that parameter is not given an array. Name one that is.");
  return *memory;
}

void declare(Binding& binding, const Reach& reach) {
  Memory& memory = memory_of(binding);
  memory.reach = reach;
  if (reach.halo == 0) return;
  if (binding.save_as && memory.direction != Direction::in) {
    refuse("an array with a halo is only read, so it cannot be a result. Drop the halo or --save.");
  }
  memory.direction = Direction::in;
}

}  // namespace

std::vector<Binding> bind_all(const RunRequest& request, std::span<const Parameter> parameters,
                              Files& files, bool allows_missing) {
  const auto values = by_position(request.values, parameters, "PARAMETER=VALUE");
  const auto reaches = by_position(request.reaches, parameters, "--reach PARAMETER=REACH");
  const auto saves = by_position(request.saves, parameters, "--save PARAMETER=FILE.npy");
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!values[i] && (!allows_missing || reaches[i]))
      missing.push_back("'" + parameters[i].name + "'");
  }
  if (!missing.empty()) {
    refuse("missing a value for {}. Give each as PARAMETER=VALUE. {}", joined(missing),
           list_of(parameters));
  }

  std::vector<Binding> bindings;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!values[i]) {
      bindings.push_back({nullptr});
      continue;
    }
    const Parameter& parameter = parameters[i];
    const std::string reach_text = reaches[i].value_or("none");
    const std::string reach_option = fmt::format("--reach {}={}", parameter.name, reach_text);
    const Reach reach = about(reach_option, [&] { return parse_reach(reach_text, parameters); });

    Binding binding = about(fmt::format("{}={}", parameter.name, *values[i]),
                            [&] { return bind_one(*values[i], parameter, reach, files); });
    binding.save_as = saves[i];
    if (saves[i]) about("--save " + parameter.name, [&] { memory_of(binding); });
    if (reaches[i]) about(reach_option, [&] { declare(binding, reach); });
    bindings.push_back(std::move(binding));
  }
  for (const auto& file : saves) {
    if (file) files.plan_output(*file);
  }
  return bindings;
}

}  // namespace tandem::cli
