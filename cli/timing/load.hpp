#pragma once

namespace bench {

/// The part of this process's cores, from 0 to 1, that it cannot get at present: other programs,
/// other virtual machines or a container's quota have it. Occupies every core for `seconds`.
[[nodiscard]] double busy_fraction(unsigned cores, double seconds);

}  // namespace bench
