#include "cli/usage_error.h"

#include "base/masking/arguments.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker::cli {

std::string describe_usage_error(const CLI::App* app, const CLI::Error& error) {
  std::string message = mask_urls(error.what());
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
    message = "These arguments were not expected:";
    masking::ArgumentMasker masker;
    for (const std::string& word : app->remaining(true)) message += " " + masker.mask(word);
  }
  return printable(message) + "\nRun with --help for more information.\n";
}

}  // namespace stoker::cli
