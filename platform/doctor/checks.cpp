#include "platform/doctor/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "platform/drivers.hpp"
#include "platform/program.hpp"
#include "platform/selector.hpp"
#include "platform/text.hpp"
#include "self_test.cl.hpp"
#include "tandem/error.hpp"

namespace tandem::platform::doctor {
namespace {

// A record is a list of byte strings, each in hexadecimal and ended by a dot. On a line after
// `record_mark`, it stands out from whatever a driver prints.
using Record = std::vector<std::string>;
using Send = std::function<void(const Record&)>;
constexpr std::string_view record_mark = "tandem-doctor ";

std::string encode_record(const Record& record) {
  std::string word;
  for (const std::string& field : record) {
    for (const char byte : field) word += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    word += '.';
  }
  return word;
}

/// Empty if `word` is not a record.
Record decode_record(std::string_view word) {
  Record record;
  for (std::string field; !word.empty();) {
    if (word.starts_with('.')) {
      record.push_back(std::exchange(field, {}));
      word.remove_prefix(1);
      continue;
    }
    unsigned char byte = 0;
    if (word.size() < 3 || std::from_chars(word.data(), &word[2], byte, 16).ptr != &word[2]) {
      return {};
    }
    field += static_cast<char>(byte);
    word.remove_prefix(2);
  }
  return record;
}

constexpr std::size_t device_record_fields = 13;

Record device_record(const Device& device, bool selected) {
  const tandem::Device& info = device.info;
  const std::optional<PciAddress>& pci = device.claims.pci;
  return {"device",
          std::to_string(info.index),
          info.id,
          info.name,
          std::to_string(static_cast<int>(info.vendor)),
          std::to_string(static_cast<int>(info.kind)),
          info.platform,
          info.driver_version,
          info.duplicate_of,
          pci ? format_address(*pci) : "",
          pci && pci->domain ? "has domain" : "",
          device.claims.luid,
          selected ? "selected" : ""};
}

SeenDevice device_from(const Record& record) {
  const auto number = [&](std::size_t i) { return std::strtoul(record[i].c_str(), nullptr, 10); };
  SeenDevice device{.info = {.index = number(1),
                             .id = record[2],
                             .name = record[3],
                             .vendor = static_cast<Vendor>(number(4)),
                             .kind = static_cast<DeviceKind>(number(5)),
                             .platform = record[6],
                             .driver_version = record[7],
                             .duplicate_of = record[8]},
                    .pci = parse_address(record[9]),
                    .luid = record[11],
                    .selected = !record[12].empty()};
  if (device.pci && record[10].empty()) device.pci->domain.reset();
  return device;
}

void send_inventory(const Inventory& inventory, const Send& send) {
  std::vector<Device> selected;
  try {
    if (!inventory.devices.empty()) selected = select(inventory, "");
  } catch (const ArgumentError& error) {
    const std::string_view message = error.what();
    send({"selector", std::string(message.substr(0, message.find(". ")))});
  }
  for (const Device& device : inventory.devices) {
    send(device_record(device, std::ranges::any_of(selected, [&](const Device& other) {
                         return other.info.id == device.info.id;
                       })));
  }
  for (const std::string& problem : inventory.problems) send({"problem", problem});
}

/// Uses what the engine relies on: a build, transfers, a global offset, local memory and a barrier.
void test_device(const Device& device, const Send& send) {
  send({"step", "opening the device"});
  const Context context = open(device);
  cl::CommandQueue queue(context.handle, device.handle);

  send({"step", "building a kernel"});
  cl::Kernel kernel(build(device, context, std::string(cl_source::self_test), "", nullptr),
                    "self_test");

  send({"step", "running a kernel"});
  const std::size_t group =
      std::min<std::size_t>(16, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device.handle));
  std::vector<cl_uint> values(64 * group);
  std::iota(values.begin(), values.end(), 1U);
  const std::size_t bytes = values.size() * sizeof(cl_uint);
  const cl::Buffer input(context.handle, CL_MEM_COPY_HOST_PTR, bytes, values.data());
  const cl::Buffer output(context.handle, CL_MEM_COPY_HOST_PTR, bytes, values.data());
  kernel.setArg(0, input);
  kernel.setArg(1, output);
  kernel.setArg(2, cl::Local(group * sizeof(cl_uint)));
  queue.enqueueNDRangeKernel(kernel, {group}, {values.size() - group}, {group});
  queue.enqueueReadBuffer(output, CL_TRUE, 0, bytes, values.data());

  send({"step", "checking the result"});
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto mirror = static_cast<cl_uint>(i / group * group + group - 1 - i % group);
    const cl_uint expected =
        i < group ? static_cast<cl_uint>(i + 1) : (mirror + 1) * 2654435761U + mirror;
    if (values[i] != expected) {
      throw DeviceError(fmt::format("element {} is {}, not {}", i, values[i], expected));
    }
  }
  send({"step", "closing the device"});
}

void perform(const Check& check, const Send& send) {
  LoadedDriver driver;
  if (!check.library.empty()) {
    send({"step", "loading"});
    driver = load_driver(check.library);
    if (!driver.error.empty()) return send({driver.absent ? "absent" : "unloadable", driver.error});
  }
  send({"step", "listing devices"});
  const Inventory inventory = check.library.empty() ? discover() : discover(driver);
  if (check.device_id.empty()) return send_inventory(inventory, send);

  const auto device = std::ranges::find(inventory.devices, check.device_id,
                                        [](const Device& listed) { return listed.info.id; });
  if (device == inventory.devices.end()) throw DeviceError("the device is no longer listed");
  test_device(*device, send);
}

}  // namespace

std::string encode_check(const Check& check) {
  return encode_record({check.library, check.device_id});
}

void answer_check(std::string_view word, const std::function<void(std::string_view)>& emit) {
  const Record request = decode_record(word);
  if (request.size() != 2)
    throw ArgumentError("--check is for the doctor's own use. Leave it out.");
  const Send send = [&](const Record& record) {
    emit(fmt::format("\n{}{}\n", record_mark, encode_record(record)));
  };
  try {
    perform({.library = request[0], .device_id = request[1]}, send);
  } catch (const cl::Error& error) {
    send({"failed", describe(error)});
  } catch (const Error& error) {
    send({"failed", error.what()});
  }
  send({"done", "shutting down"});
}

Answer read_answer(const ChildRun& run) {
  using enum Answer::Outcome;
  Answer answer;
  std::string step = "starting";
  std::string last_words;
  bool done = false;
  for (const std::string& line : split(run.output, '\n')) {
    const Record record =
        line.starts_with(record_mark) ? decode_record(line.substr(record_mark.size())) : Record{};
    if (record.size() < 2) {
      last_words = line.substr(0, 200);
      continue;
    }
    const std::string& kind = record[0];
    if (kind == "device" && record.size() == device_record_fields) {
      answer.devices.push_back(device_from(record));
    }
    if (kind == "problem") answer.problems.push_back(record[1]);
    if (kind == "selector") answer.selector_error = record[1];
    if (kind == "step" || kind == "done") step = record[1];
    if (kind == "done") done = true;
    if (kind == "absent" || kind == "unloadable") {
      answer.outcome = kind == "absent" ? absent : unloadable;
      answer.detail = record[1];
    }
    if (kind == "failed") {
      answer.outcome = failed;
      answer.detail = fmt::format("failed while {}: {}", step, record[1]);
    }
  }
  if (answer.outcome != passed || (done && run.end == ChildRun::End::exited)) return answer;

  answer.outcome = run.end == ChildRun::End::timed_out ? hung : crashed;
  answer.detail = answer.outcome == hung
                      ? fmt::format("hung while {}", step)
                      : fmt::format("crashed while {} ({})", step,
                                    run.how.empty() ? "it ended the process" : run.how);
  if (!last_words.empty()) answer.detail += fmt::format(", having printed \"{}\"", last_words);
  return answer;
}

}  // namespace tandem::platform::doctor
