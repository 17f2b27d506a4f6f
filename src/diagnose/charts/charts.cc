#include "diagnose/charts/charts.h"

namespace stoker::diagnose {

model::Charts draw_charts(const Training& training) {
  return {draw_steps(training), draw_series(training), draw_profiles(training),
          draw_lines(training)};
}

}  // namespace stoker::diagnose
