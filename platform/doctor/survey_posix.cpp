#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/doctor/linux_survey.hpp"
#include "platform/loader.hpp"

namespace tandem::platform::doctor {
namespace {

/// Does not open the node: that can wake a GPU, or hang with it.
DeviceNode inspect_node(const std::string& path) {
  DeviceNode node{.path = path};
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return node;
  node.access = ::access(path.c_str(), R_OK | W_OK) == 0 ? DeviceNode::Access::granted
                                                         : DeviceNode::Access::denied;
  if ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0) {
    const group* owner = ::getgrgid(status.st_gid);
    node.group = owner != nullptr ? owner->gr_name : std::to_string(status.st_gid);
  }
  return node;
}

}  // namespace

Machine survey_machine(Variables variables) {
  std::string error = loader_error();  // First, since the survey looks at where it was loaded from.
  Machine machine = survey_linux("/", std::move(variables), inspect_node);
  machine.loader_error = std::move(error);
  return machine;
}

}  // namespace tandem::platform::doctor
