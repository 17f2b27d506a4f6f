#pragma once

#include <string>
#include <vector>

#include "diagnose/training.h"
#include "model/finding.h"

// Pieces that the rules build their findings from.
namespace stoker::diagnose::rules {

struct CostlyLine {
  const model::Frame* user = nullptr;
  double ms = 0;
  const Charge* costliest = nullptr;
};

// By exposed time, costliest first. Charges with no line of the user's are left out.
std::vector<CostlyLine> costly_lines(const Charges& charges,
                                     double Charge::*amount = &Charge::exposed_ms);

// The line that has most of `amount`, if it has a fair share of it.
std::optional<model::Location> line_with_most(const Training& training, double Charge::*amount);

// "aten::item, 12 times for 3.1 ms per step".
std::string describe_tally(const model::Tally& tally, int steps);

// A finding for all of `charges`, at their costliest line, with the other lines as evidence.
model::Finding finding_for(std::string cause, std::string title, const Training& training,
                           const Charges& charges);

// "train.py:23".
std::string short_place(const model::Frame& frame);

// "in PIL/Image.py:1300 (filter)", for the innermost frame if it is a library's; else empty.
std::string library_place(const model::Stack& stack);

// The innermost library function that most of these charges lie under, or empty.
std::string library_with_most(const Training& training, const Charges& charges);

void add_if_any(std::vector<std::string>& evidence, std::string text);

}  // namespace stoker::diagnose::rules
