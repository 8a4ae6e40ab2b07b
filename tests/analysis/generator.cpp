#include "analysis/generator.hpp"

#include <fmt/format.h>

#include <vector>

namespace tandem::generated {
namespace {

class Writer {
 public:
  Writer(std::size_t index, std::mt19937& random) : random_(random) {
    kernel_.name = fmt::format("k{}", index);
    kernel_.dimensions = 1 + index % 3;
    kernel_.stores = static_cast<Kernel::Stores>(index % 5);
    kernel_.gathers = below(2) == 0;
    grouped_ = kernel_.stores == Kernel::Stores::one_per_group || below(2) == 0;
    for (unsigned d = 0; grouped_ && d < 3; ++d)
      kernel_.group[d] = d < kernel_.dimensions ? 1 + below(4) : 1;
  }

  Kernel write() {
    for (int i = 0; i < 2; ++i) add_helper();
    // One piece at a time: the order in which a call's arguments are evaluated is unspecified.
    std::string body = fmt::format(
        "  uint x = a[{}];\n", kernel_.gathers ? "item() * 31 % (3 * items())" : "3 * item() + 1");
    body += fmt::format("  x = {};\n", expression(3));
    if (grouped_) body += exchange();
    body += store();
    body += update();
    const char* const qualifiers[] = {"", "const", "restrict"};
    const char* const qualifier = qualifiers[below(3)];
    kernel_.source +=
        fmt::format("kernel void {}(global uint a[], global uint* {} b, Buffer c) {{\n{}}}\n",
                    kernel_.name, qualifier, body);
    return kernel_;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string id() {
    const char* const names[] = {"global_id",  "global_size", "global_offset", "group_id",
                                 "num_groups", "local_id",    "local_size"};
    const char* const name = names[below(grouped_ ? 7 : 3)];
    const char* const dimensions[] = {"0", "1", "2", "x % 3", "get_work_dim() - 1"};
    return fmt::format("ID({}, {})", name, dimensions[below(5)]);
  }

  std::string expression(int depth) {
    if (depth == 0) return below(4) == 0 ? "x" : id();
    const std::string left = expression(depth - 1);
    const std::string right = expression(depth - 1);
    if (!helpers_.empty() && below(3) == 0)
      return fmt::format("{}({} + {})", helpers_[below(helpers_.size())], left, right);
    return fmt::format("({} * {}u + {})", left, random_() | 1, right);  // Odd, so no bit is lost.
  }

  void add_helper() {
    const std::string name = fmt::format("{}_helper{}", kernel_.name, helpers_.size());
    if (below(2) == 0) kernel_.source += fmt::format("uint {}(uint);\n", name);
    kernel_.source += fmt::format("uint {}(uint x) {{ return x ^ {}; }}\n", name, expression(2));
    helpers_.push_back(name);
  }

  std::string exchange() {
    return fmt::format(
        "  local uint tile[64];\n  tile[place()] = x;\n  barrier(CLK_LOCAL_MEM_FENCE);\n"
        "  x += 5 * tile[(place() + {}) % places()];\n",
        below(64));
  }

  [[nodiscard]] std::string store() const {
    switch (kernel_.stores) {
      case Kernel::Stores::own:
        return "  vstore3((uint3)(x, x + 1, x + 2), item(), b);\n";
      case Kernel::Stores::some_of_its_own:
        return "  if (x % 5 != 0) b[3 * item() + x % 3] = x;\n";
      case Kernel::Stores::one_per_group:
        return "  if (place() == 0) *(b + group()) = x;\n";
      // A prime larger than any grid here, so no two items meet.
      case Kernel::Stores::scattered:
        return "  b[(ulong)item() * 1000003 % (3 * items())] = x;\n";
      default:
        return "  for (uint i = item(); i < 3 * items() - 1; i += items()) b[i] = x + i;\n";
    }
  }

  std::string update() {
    const char* const ways[] = {"  c[3 * item()] += x;\n", "  *own(c) ^= x;\n",
                                "  accumulate(c, x);\n"};
    return ways[below(3)];
  }

  std::mt19937& random_;
  Kernel kernel_;
  bool grouped_ = false;
  std::vector<std::string> helpers_;
};

}  // namespace

std::string preamble() {
  return R"(
#define ID(name, d) ((uint)get_##name(d))
#define FROM_ZERO(d) (ID(global_id, d) - ID(global_offset, d))
#define LINEAR(at, size) (at(0) + ID(size, 0) * (at(1) + ID(size, 1) * at(2)))
typedef global uint* Buffer;
uint item(void) { return LINEAR(FROM_ZERO, global_size); }
uint items() { return ID(global_size, 0) * ID(global_size, 1) * ID(global_size, 2); }
uint group(void) { return LINEAR(get_group_id, num_groups); }
uint place(void) { return LINEAR(get_local_id, local_size); }
uint places(void) { return ID(local_size, 0) * ID(local_size, 1) * ID(local_size, 2); }
Buffer own(Buffer all) { return all + 3 * item() + 1; }
kernel void accumulate(Buffer all, uint x) { own(all)[1] += x; }
)";
}

Kernel kernel(std::size_t index, std::mt19937& random) { return Writer(index, random).write(); }

}  // namespace tandem::generated
