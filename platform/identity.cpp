#include "platform/identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>

#include "platform/digest.hpp"
#include "platform/text.hpp"

namespace tandem::platform {
namespace {

Vendor vendor_named_in(std::string_view text) {
  if (mentions(text, {"nvidia"})) return Vendor::nvidia;
  if (mentions(text, {"intel"})) return Vendor::intel;
  if (mentions(text, {"amd", "advanced micro devices"})) return Vendor::amd;
  return Vendor::other;
}

/// A GPU or an FPGA imitated on the CPU, whatever type it claims.
bool is_imitation(const Claims& claims) {
  return mentions(claims.name, {"llvmpipe", "basic render driver", "fpga emulation"});
}

/// AMD's drivers deny that some APUs share the host's memory. ROCm names them by instruction set,
/// Mesa by code name. Most are sold with no model number, which counts where there is neither.
bool is_amd_apu(const Claims& claims) {
  return mentions(claims.name, {"gfx902", "gfx909", "gfx90c", "gfx1013", "gfx1033", "gfx1035",
                                "gfx1036", "gfx1037", "gfx1103", "gfx115", "raven", "renoir",
                                "vangogh", "rembrandt", "raphael", "phoenix"}) ||
         (model_of(claims.name) == "amd radeon graphics" &&
          !mentions(claims.name, {"gfx", "llvm"}));
}

/// The order in which drivers for the same hardware are preferred.
enum class DriverRank { native, portable, clover, translated, imitation };

DriverRank rank_of(const Claims& claims) {
  if (is_imitation(claims)) {
    return mentions(claims.platform, {"rusticl"}) ? DriverRank::translated : DriverRank::imitation;
  }
  if (mentions(claims.platform, {"openclon12", "clvk"})) return DriverRank::translated;
  if (mentions(claims.platform, {"clover"})) return DriverRank::clover;
  if (mentions(claims.platform, {"rusticl"})) return DriverRank::portable;
  if (claims.type == Claims::Type::gpu && is_pocl(claims)) return DriverRank::portable;
  return DriverRank::native;
}

enum class Likeness { different, likely, certain };

Likeness compare_gpus(const Claims& a, const Claims& b) {
  const auto settled = [](bool same) { return same ? Likeness::certain : Likeness::different; };
  if (vendor_of(a) != vendor_of(b)) return Likeness::different;
  if (a.pci && b.pci) return settled(same_slot(*a.pci, *b.pci));
  if (!a.luid.empty() && !b.luid.empty()) return settled(a.luid == b.luid);
  if (!a.uuid.empty() && !b.uuid.empty()) {
    // Each driver makes up its own UUIDs, so a difference counts only between a vendor's own.
    const bool comparable = rank_of(a) == DriverRank::native && rank_of(b) == DriverRank::native;
    if (a.uuid == b.uuid || comparable) return settled(a.uuid == b.uuid);
  }
  // A machine has one processor's worth of integrated graphics, under whatever name.
  const bool integrated = kind_of(a) == DeviceKind::igpu && kind_of(b) == DeviceKind::igpu;
  return integrated || model_of(a.name) == model_of(b.name) ? Likeness::likely
                                                            : Likeness::different;
}

}  // namespace

bool same_slot(const PciAddress& a, const PciAddress& b) {
  return (!a.domain || !b.domain || a.domain == b.domain) && a.bus == b.bus &&
         a.device == b.device && a.function == b.function;
}

std::string format_address(const PciAddress& address) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address.domain.value_or(0), address.bus,
                     address.device, address.function);
}

std::optional<PciAddress> parse_address(const std::string& text) {
  std::istringstream stream(text);
  PciAddress address{.domain = 0};
  char separator = 0;
  stream >> std::hex >> *address.domain >> separator >> address.bus >> separator >>
      address.device >> separator >> address.function;
  return stream ? std::optional(address) : std::nullopt;
}

Vendor vendor_of_pci_id(std::uint32_t vendor_id) {
  if (vendor_id == 0x8086) return Vendor::intel;
  if (vendor_id == 0x10de) return Vendor::nvidia;
  if (vendor_id == 0x1002 || vendor_id == 0x1022) return Vendor::amd;
  return Vendor::other;
}

Vendor vendor_of(const Claims& claims) {
  // A CPU's vendor id and vendor may be the runtime's: PoCL gives Intel's id for an AMD processor.
  const Vendor surest = claims.type == Claims::Type::cpu ? vendor_named_in(claims.name)
                                                         : vendor_of_pci_id(claims.vendor_id);
  return surest != Vendor::other ? surest : vendor_named_in(claims.vendor);
}

DeviceKind kind_of(const Claims& claims) {
  if (claims.type == Claims::Type::cpu || is_imitation(claims)) return DeviceKind::cpu;
  if (claims.type == Claims::Type::other) return DeviceKind::other;
  // "Arc" names both cards and integrated graphics. Intel's own driver is right about their memory;
  // Mesa can call a card's unified, but adds the chip's code name.
  if (mentions(claims.name, {"(dg1)", "(dg2)", "(bmg"})) return DeviceKind::dgpu;
  if (vendor_of(claims) == Vendor::amd && is_amd_apu(claims)) return DeviceKind::igpu;
  return claims.unified_memory ? DeviceKind::igpu : DeviceKind::dgpu;
}

bool is_pocl(const Claims& claims) { return mentions(claims.platform, {"portable computing"}); }

bool cuts_loops_short(const Claims& claims) { return mentions(claims.name, {"llvmpipe"}); }

std::string model_of(std::string_view name) {
  std::string text = lower_case(name);
  for (const std::string_view mark : {"(r)", "(tm)"}) {
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark)) {
      text.replace(at, mark.size(), " ");
    }
  }
  std::string model;
  for (const std::string& word : split(text.substr(0, text.find_first_of("([")), ' ')) {
    if (word != "mesa" && word != "series") model += model.empty() ? word : " " + word;
  }
  return model;
}

std::vector<std::string> stable_ids(std::span<const Claims> devices) {
  std::vector<std::string> ids;
  std::map<std::string, int> seen;
  for (const Claims& claims : devices) {
    const std::string place = claims.pci ? format_address(*claims.pci) : "";
    const std::string facts =
        fmt::format("{}\n{}\n{}\n{}\n{}", claims.platform, model_of(claims.name), claims.uuid,
                    place, claims.sub_device_units);
    const std::string id = fmt::format(
        "{}-{:.8}",
        kind_of(claims) == DeviceKind::cpu ? "cpu" : lower_case(to_string(vendor_of(claims))),
        digest(facts));
    const int count = ++seen[id];
    ids.push_back(count == 1 ? id : fmt::format("{}-{}", id, count));
  }
  return ids;
}

std::vector<std::size_t> preferred_entries(std::span<const Claims> devices) {
  std::vector<std::size_t> preferred(devices.size());
  std::iota(preferred.begin(), preferred.end(), std::size_t{0});
  std::vector<std::size_t> best_first = preferred;
  std::ranges::stable_sort(best_first, {}, [&](std::size_t i) { return rank_of(devices[i]); });

  // A platform lists a GPU once, so `entry` can stand for only one device of each platform. That
  // is what keeps identical cards apart when only their names can be compared.
  const auto stands_for_one_of = [&](std::size_t entry, std::size_t platform_number) {
    return std::ranges::any_of(best_first, [&](std::size_t i) {
      return preferred[i] == entry && devices[i].platform_number == platform_number;
    });
  };
  const auto is_duplicate = [&](std::size_t later, std::size_t entry, Likeness needed) {
    const Claims& a = devices[later];
    const Claims& b = devices[entry];
    if (preferred[entry] != entry || a.platform_number == b.platform_number) return false;
    if (kind_of(a) == DeviceKind::cpu || kind_of(b) == DeviceKind::cpu) {
      return kind_of(a) == kind_of(b);
    }
    return !stands_for_one_of(entry, a.platform_number) && compare_gpus(a, b) == needed;
  };

  for (const Likeness needed : {Likeness::certain, Likeness::likely}) {
    for (auto later = best_first.begin(); later != best_first.end(); ++later) {
      if (preferred[*later] != *later) continue;
      const auto entry = std::find_if(best_first.begin(), later, [&](std::size_t candidate) {
        return is_duplicate(*later, candidate, needed);
      });
      // Whatever `later` stood for goes with it.
      if (entry != later) std::replace(preferred.begin(), preferred.end(), *later, *entry);
    }
  }
  return preferred;
}

}  // namespace tandem::platform
