#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace stoker::cli {

// A subcommand's arguments, and what to do once they are parsed. `run` returns the exit status.
struct Command {
  CLI::App* arguments;
  std::function<int()> run;
};

}  // namespace stoker::cli
