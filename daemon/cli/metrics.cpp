#include "cli/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>

namespace sandboxclaim::cli {

struct metrics::registries {
    template <class Kind, class Builder>
    prometheus::Family<Kind>& family(std::map<metric, prometheus::Family<Kind>*>& known, metric what, Builder builder,
                                     prometheus::Registry& in) {
        const metric_info& info = metric_table.at(static_cast<std::size_t>(what));
        prometheus::Family<Kind>*& found = known[what];
        if (!found)
            found = &builder.Name("sandboxclaim_" + std::string(info.name)).Help(std::string(info.help)).Register(in);
        return *found;
    }

    prometheus::Registry lasting;
    std::unique_ptr<prometheus::Registry> momentary = std::make_unique<prometheus::Registry>();
    std::map<metric, prometheus::Family<prometheus::Counter>*> counters;
    std::map<metric, prometheus::Family<prometheus::Histogram>*> histograms;
    std::map<metric, prometheus::Family<prometheus::Gauge>*> gauges;
    std::map<metric, prometheus::Family<prometheus::Gauge>*> snapshots;
};

metrics::metrics() : kept_(std::make_unique<registries>()) {}

metrics::~metrics() = default;

void metrics::record(const measurement& taken) {
    const std::map<std::string, std::string> labels(taken.labels.begin(), taken.labels.end());
    registries& all = *kept_;
    switch (metric_table.at(static_cast<std::size_t>(taken.what)).type) {
        case metric_type::counter:
            all.family(all.counters, taken.what, prometheus::BuildCounter(), all.lasting)
                .Add(labels)
                .Increment(taken.value);
            break;
        case metric_type::histogram:
            all.family(all.histograms, taken.what, prometheus::BuildHistogram(), all.lasting)
                .Add(labels, prometheus::Histogram::BucketBoundaries{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5,
                                                                     5, 10, 30, 60, 180})
                .Observe(taken.value);
            break;
        case metric_type::gauge:
            all.family(all.gauges, taken.what, prometheus::BuildGauge(), all.lasting).Add(labels).Set(taken.value);
            break;
        case metric_type::snapshot:
            all.family(all.snapshots, taken.what, prometheus::BuildGauge(), *all.momentary)
                .Add(labels)
                .Set(taken.value);
            break;
    }
}

std::string metrics::scrape(const std::function<void()>& report) {
    kept_->snapshots.clear();
    kept_->momentary = std::make_unique<prometheus::Registry>();
    report();
    const prometheus::TextSerializer text;
    return text.Serialize(kept_->lasting.Collect()) + text.Serialize(kept_->momentary->Collect());
}

}  // namespace sandboxclaim::cli
