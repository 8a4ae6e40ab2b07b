#include "cluster/exchange.hpp"

#include <algorithm>

#include "cluster/agreement.hpp"
#include "memory/clock.hpp"

namespace tandem::cluster {

double Exchange::run(Network& network, const std::function<void(Exchange&)>& prepare) {
  const double start = memory::now();
  Exchange exchange;
  try_on_all_ranks(network, [&] { prepare(exchange); });
  Transfer transfer;
  for (const auto& [from, spans] : exchange.receives_) network.receive(transfer, from, spans);
  for (const auto& [to, spans] : exchange.sends_) network.send(transfer, to, spans);
  transfer.finish();
  for (const auto& commit : exchange.commits_) commit();
  return memory::now() - start;
}

void Exchange::send(std::size_t to, Spans spans) {
  if (!spans.empty()) sends_.emplace_back(to, std::move(spans));
}

void Exchange::receive(std::size_t from, Spans spans) {
  if (!spans.empty()) receives_.emplace_back(from, std::move(spans));
}

void copy(const Spans& to, const Spans& from) {
  for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
    std::ranges::copy(from[i], to[i].begin());
  }
}

}  // namespace tandem::cluster
