#pragma once

#include "diagnose/rules/rules.h"

// Points a finding about input to Stoker's own data path.
namespace stoker::diagnose::rules {

// The folder that the loader's data set names, or empty.
std::string data_folder_of(const Input& input);

std::string advise_packing(const std::string& folder);

// Adds the command to a finding whose time goes on reading and decoding files.
void offer_packing(const Input& input, model::Finding& finding);

}  // namespace stoker::diagnose::rules
