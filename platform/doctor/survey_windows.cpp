#include "platform/windows.hpp"
// These need <windows.h> before them.
#include <dxgi.h>
#include <setupapi.h>
#include <wrl/client.h>

#include <algorithm>
#include <array>

#include "platform/doctor/machine.hpp"
#include "platform/loader.hpp"

namespace tandem::platform::doctor {
namespace {

struct KeyCloser {
  void operator()(HKEY key) const { RegCloseKey(key); }
};
using Key = std::unique_ptr<std::remove_pointer_t<HKEY>, KeyCloser>;

Key open_key(const std::wstring& path) {
  HKEY key = nullptr;
  RegOpenKeyExW(HKEY_LOCAL_MACHINE, path.c_str(), 0, KEY_READ, &key);
  return Key(key);
}

std::optional<unsigned> registry_number(const std::wstring& key, const wchar_t* name) {
  DWORD value = 0;
  DWORD size = sizeof value;
  const LSTATUS status =
      RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_DWORD, nullptr, &value, &size);
  return status == ERROR_SUCCESS ? std::optional<unsigned>(value) : std::nullopt;
}

/// A string, or the first of a list; empty if there is none.
std::string registry_text(const std::wstring& key, const wchar_t* name) {
  std::array<wchar_t, 2048> text{};
  DWORD size = sizeof text;
  const LSTATUS status =
      RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ,
                   nullptr, text.data(), &size);
  return status == ERROR_SUCCESS ? narrowed(text.data()) : "";
}

std::vector<Gpu> survey_adapters() {
  constexpr UINT microsoft = 0x1414;
  Microsoft::WRL::ComPtr<IDXGIFactory1> factory;
  if (FAILED(CreateDXGIFactory1(IID_PPV_ARGS(&factory)))) return {};
  std::vector<Gpu> gpus;
  Microsoft::WRL::ComPtr<IDXGIAdapter1> adapter;
  for (UINT i = 0; SUCCEEDED(factory->EnumAdapters1(i, &adapter)); ++i) {
    DXGI_ADAPTER_DESC1 facts{};
    if (FAILED(adapter->GetDesc1(&facts)) || (facts.Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0) {
      continue;
    }
    // Microsoft's adapter, when not flagged as software, stands in for a GPU with no driver.
    const Vendor vendor = vendor_of_pci_id(facts.VendorId);
    if (vendor == Vendor::other && facts.VendorId != microsoft) continue;
    gpus.push_back({.vendor = vendor,
                    .vendor_id = facts.VendorId,
                    .device_id = facts.DeviceId,
                    .name = narrowed(facts.Description),
                    .luid = {reinterpret_cast<const char*>(&facts.AdapterLuid), sizeof(LUID)}});
  }
  return gpus;
}

/// Each value is named after a library, and is zero if that is to be loaded.
void add_listed_drivers(std::vector<Driver>& drivers) {
  const std::wstring path = LR"(SOFTWARE\Khronos\OpenCL\Vendors)";
  const Key key = open_key(path);
  std::array<wchar_t, 2048> name{};
  for (DWORD i = 0; key; ++i) {
    auto size = static_cast<DWORD>(name.size());
    if (RegEnumValueW(key.get(), i, name.data(), &size, nullptr, nullptr, nullptr, nullptr) !=
        ERROR_SUCCESS) {
      break;
    }
    drivers.push_back({.library = narrowed(name.data()),
                       .registration = "HKLM\\" + narrowed(path),
                       .standing = registry_number(path, name.data()) == 0U
                                       ? Driver::Standing::registered
                                       : Driver::Standing::disabled});
  }
}

/// Since Windows 10, a display driver names its library under its own device's key instead. The
/// keys of devices that were removed stay in the registry, and the loader passes over them.
void add_device_drivers(const GUID& device_class, std::vector<Driver>& drivers) {
  HDEVINFO devices = SetupDiGetClassDevsW(&device_class, nullptr, nullptr, DIGCF_PRESENT);
  if (devices == INVALID_HANDLE_VALUE) return;
  const std::unique_ptr<void, decltype(&SetupDiDestroyDeviceInfoList)> owner(
      devices, &SetupDiDestroyDeviceInfoList);
  SP_DEVINFO_DATA entry{.cbSize = sizeof(SP_DEVINFO_DATA)};
  for (DWORD i = 0; SetupDiEnumDeviceInfo(devices, i, &entry); ++i) {
    std::array<wchar_t, 256> name{};
    if (!SetupDiGetDeviceRegistryPropertyW(devices, &entry, SPDRP_DRIVER, nullptr,
                                           reinterpret_cast<BYTE*>(name.data()),
                                           sizeof name - sizeof(wchar_t), nullptr)) {
      continue;
    }
    const std::wstring device =
        std::wstring(LR"(SYSTEM\CurrentControlSet\Control\Class\)") + name.data();
    const std::string library =
        registry_text(device, sizeof(void*) == 8 ? L"OpenCLDriverName" : L"OpenCLDriverNameWow");
    if (library.empty() || std::ranges::count(drivers, library, &Driver::library) != 0) continue;
    drivers.push_back({.library = library, .registration = "HKLM\\" + narrowed(device)});
  }
}

}  // namespace

Machine survey_machine(Variables variables) {
  Machine machine{.system = "Windows, build " +
                            registry_text(LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)",
                                          L"CurrentBuildNumber"),
                  .family = Machine::Family::windows,
                  .loader_error = loader_error(),
                  .variables = std::move(variables),
                  .gpus = survey_adapters()};

  constexpr GUID display_adapters{
      0x4d36e968, 0xe325, 0x11ce, {0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}};
  constexpr GUID software_components{
      0x5c4c3332, 0x344d, 0x483c, {0x87, 0x39, 0x25, 0x9e, 0x93, 0x4c, 0x9c, 0xc8}};
  if (machine.variables.contains("OCL_ICD_FILENAMES")) {
    for (const std::string& library : split(machine.variables.at("OCL_ICD_FILENAMES"), ';'))
      machine.drivers.push_back({.library = library, .registration = "OCL_ICD_FILENAMES"});
  }
  add_listed_drivers(machine.drivers);
  add_device_drivers(display_adapters, machine.drivers);
  add_device_drivers(software_components, machine.drivers);

  const std::wstring graphics = LR"(SYSTEM\CurrentControlSet\Control\GraphicsDrivers)";
  if (registry_number(graphics, L"TdrLevel") != 0U) {
    machine.watchdog_seconds = registry_number(graphics, L"TdrDelay").value_or(2);
  }
  return machine;
}

}  // namespace tandem::platform::doctor
