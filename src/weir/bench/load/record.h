#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/bench/load/drive.h"
#include "weir/bench/results/run.h"

// What a trial means, in the terms of a result.
namespace weir::loadgen {

// Whether it kept up, and its scenario's percentile is within any bound.
bool meets_bound(const Trial& trial);

// Wrong or missing replies, which always fail a run.
std::vector<std::string> faults_of(const Trial& trial);

// Why the figures may not be trusted.
std::vector<std::string> warnings_of(const Trial& trial);

// Throughput first. Each has its value in every window as its repeats, and `suffix` on its name.
void add_figures(const Trial& trial, std::string_view suffix, results::Run& record);

// To the plot of latency against throughput.
void add_point(const Trial& trial, const std::string& label, results::Run& record);

}  // namespace weir::loadgen
