#pragma once

#include <sandboxclaim/ports/meter.hpp>

#include <functional>
#include <memory>
#include <string>

namespace sandboxclaim::cli {

/// Keeps the engine's measurements for Prometheus.
class metrics {
public:
    metrics();
    ~metrics();

    void record(const measurement& taken);
    /// In the text format. `report` is to record the figures of this moment, which are then forgotten.
    std::string scrape(const std::function<void()>& report);

private:
    struct registries;
    std::unique_ptr<registries> kept_;
};

}  // namespace sandboxclaim::cli
