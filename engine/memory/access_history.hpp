#pragma once
#include <optional>

namespace tandem::memory {

/// Predicts whether an Array is worth keeping on a device. Each write begins a version, which is
/// expected to be used as the last one from the same source was. An input that one launch reads, or
/// an output that only the host reads, is better streamed: its transfers then overlap the kernel.
class AccessHistory {
 public:
  void host_reads() { current_.read_by_host = true; }
  void host_writes() { begin(Source::host); }
  void note_launch(bool reads, bool writes) {
    if (reads) current_.launches += current_.launches < 2;
    if (writes) begin(Source::launch);
  }

  /// For a launch that is about to use the array in this way.
  [[nodiscard]] bool passes_through(bool reads, bool writes) const {
    const bool read_once = current_.source == Source::host && current_.launches == 0 &&
                           last_from_host_ && last_from_host_->launches == 1;
    const std::optional<Version> result =
        current_.source == Source::launch ? current_ : last_from_launch_;
    const bool goes_home = result && result->read_by_host && result->launches == 0;
    return (!reads || read_once) && (!writes || goes_home);
  }

 private:
  enum class Source { creation, host, launch };

  struct Version {
    Source source = Source::creation;
    int launches = 0;  ///< That read it; counted up to two.
    bool read_by_host = false;
  };

  void begin(Source source) {
    if (current_.source == Source::launch) last_from_launch_ = current_;
    if (current_.source == Source::host && current_.launches > 0) last_from_host_ = current_;
    current_ = {source};
  }

  Version current_;
  std::optional<Version> last_from_host_;
  std::optional<Version> last_from_launch_;
};

}  // namespace tandem::memory
