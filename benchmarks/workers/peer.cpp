#include "workers/peer.hpp"

#include <numeric>

namespace bench {
namespace {

struct Traffic {
  std::vector<Slot> read;
  std::vector<Slot> written;
};

Traffic traffic_of(const Task& task) {
  if (task.job == "sort") return {{slot_out}, {slot_out}};
  if (task.job == "sort_by_key") return {{slot_b, slot_out}, {slot_b, slot_out}};
  Traffic traffic;
  for (const Slot slot : every_slot) {
    if (task.counts[slot] > 1) (slot == slot_out ? traffic.written : traffic.read).push_back(slot);
  }
  return traffic;
}

void unsort(Task& task) {
  task.bytes[task.job == "sort" ? slot_out : slot_b] = task.bytes[slot_a];
  const auto values = task.array<std::int32_t>(slot_out);
  if (task.job == "sort_by_key") std::iota(values.begin(), values.end(), 0);
}

}  // namespace

std::optional<Work> through(const Mirror& mirror, Task& task, const Call& compute) {
  if (!compute || task.place == "pinned") return {};
  const bool resident = task.place == "resident";
  const Traffic traffic = traffic_of(task);
  const auto upload = [mirror](const std::vector<Slot>& slots) {
    for (const Slot slot : slots) mirror.upload(slot);
    mirror.finish();
  };

  Work work{.push_output = [upload] { upload({slot_out}); }};
  if (task.job.starts_with("sort")) {
    work.before = [=, &task] {
      unsort(task);
      if (resident) upload(traffic.read);
    };
  }
  if (resident) {
    upload(traffic.read);
    work.call = [=] {
      const double number = compute();
      mirror.finish();
      return number;
    };
    work.pull_output = [mirror, &task] {
      mirror.download(slot_out, task.counts[slot_out]);
      mirror.finish();
    };
  } else {
    work.call = [=, &task, only_kept = task.job == "copy_if"] {
      for (const Slot slot : traffic.read) mirror.upload(slot);
      const double number = compute();
      for (const Slot slot : traffic.written) {
        mirror.download(slot, only_kept ? static_cast<std::size_t>(number) : task.counts[slot]);
      }
      mirror.finish();
      return number;
    };
  }
  return work;
}

}  // namespace bench
