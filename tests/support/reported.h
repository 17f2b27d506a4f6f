#pragma once

#include "report/words/words.h"

// A diagnosis in which words take the place of kinds, so that tests read what a user would.
namespace stoker::testing {

struct ReportedFix : model::Fix {
  std::string summary;
};

struct ReportedFinding : model::Finding {
  std::string cause;
  std::string title;
  std::vector<std::string> evidence;
  std::vector<ReportedFix> fixes;

  ReportedFinding(const model::Finding& finding, model::Framework framework)
      : model::Finding(finding),
        cause(report::name_of(finding.cause)),
        title(report::title_of(finding)) {
    for (const auto& clue : finding.evidence) evidence.push_back(report::describe(clue));
    for (const model::Fix& fix : finding.fixes)
      fixes.push_back({fix, report::describe(fix.action, framework)});
  }
};

struct Reported : model::Diagnosis {
  std::string reason;
  std::vector<std::string> warnings;
  std::vector<std::string> fine;
  std::vector<ReportedFinding> findings;

  Reported(const model::Diagnosis& job)
      : model::Diagnosis(job),
        reason(report::reason_of(job)),
        warnings(report::describe(job.warnings)),
        fine(report::describe(job.fine)) {
    for (const model::Finding& finding : job.findings)
      findings.emplace_back(finding, job.framework);
  }
};

}  // namespace stoker::testing
