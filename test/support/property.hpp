#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <sstream>

namespace sandboxclaim::test {

/// Runs a RapidCheck property from a fixed seed, so that every run tries the same cases.
template <class Property>
void check_property(int cases, Property property) {
    rc::detail::TestParams parameters;
    parameters.seed = 20300101;
    parameters.maxSuccess = cases;
    const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), report.str());
}

}  // namespace sandboxclaim::test
