const sentence = (text) => text[0].toUpperCase() + text.slice(1);

function sourceLine(where) {
  return where && html(".source.mono", {}, place(where), where.text);
}

function headlineFigures() {
  const { steps, exposed_ms: exposed } = report;
  const figures = [
    [millis(steps.mean_ms), report.rank_count > 1 ? `per step, on rank ${report.rank} of ${report.rank_count}` : "per step"],
    exposed && [percent(sum(Object.values(exposed)) / steps.mean_ms), "of it the device does no compute"],
    steps.tokens_per_s && [number(steps.tokens_per_s), "tokens per second"],
    steps.samples_per_s && [number(steps.samples_per_s), "samples per second"],
    report.epoch_s && [duration(report.epoch_s), "per epoch, projected"],
    [number(steps.steady_count), steps.steady_count === 1 ? "step measured" : "steady steps measured"],
  ];
  return html(".figures", {}, figures.filter(Boolean).map(([value, label]) =>
    html("", {}, html("b", {}, value), html("span.soft", {}, label))));
}

function ledgerSummary() {
  const { ledger_ms: ledger, exposed_ms: exposed, steps: { mean_ms: step } } = report;
  const shown = BUCKETS.filter((bucket) => ledger[bucket] >= step / 200);
  const idleUnder = (bucket) => html("", {
    tip: `the device is idle for ${millis(exposed[bucket] ?? 0)} of ${spaced(bucket)}`,
    style: { width: `${(ledger[bucket] / step) * 100}%`, background: "var(--code)" },
  }, html("", { style: { width: percent((exposed[bucket] ?? 0) / ledger[bucket]), height: "100%", background: "var(--ink)" } }));
  return [
    stackedBar(ledger, step),
    exposed && html(".stack.thin", {}, BUCKETS.filter((bucket) => ledger[bucket] > step / 1000).map(idleUnder)),
    html(".legend", {},
      shown.map((bucket) => html("span", {}, swatch(colourOf(bucket)), `${spaced(bucket)} `,
        html("span.soft", {}, `${millis(ledger[bucket])} · ${percent(ledger[bucket] / step)}`))),
      exposed && html("span", {}, swatch("var(--ink)"), "device idle")),
  ];
}

function verdictSection() {
  const first = report.findings[0];
  const says = first && (first.severity === "problem" || report.verdict === "healthy");
  return html("section", {},
    html("h1", {}, html(`span.verdict.${report.verdict}`, {}, report.verdict, says && ": "),
      says && first.title[0].toLowerCase() + first.title.slice(1)),
    report.reason && html("p", {}, `${sentence(report.reason)}.`),
    report.job?.exception && html(".source.mono", {}, report.job.exception),
    sourceLine(report.job?.exception_where),
    report.steps && [headlineFigures(), ledgerSummary()]);
}

function gain(speedup) {
  if (!speedup) return "";
  const times = (value) => `${value.toFixed(1)}×`;
  if (speedup.kind === "ceiling") return [html("span.soft", {}, "at most "), times(speedup.high)];
  return [`about ${times(speedup.expected)}`, html("div.soft", {}, `${speedup.low.toFixed(1)} to ${speedup.high.toFixed(1)}`)];
}

function namedRanks(ranks) {
  if (!ranks.length || (report.rank_count === 1 && ranks[0] === 0)) return "";
  if (report.rank_count > 1 && ranks.length === report.rank_count) return "every rank";
  return ranks.length > 8 ? counted(ranks.length, "rank") : `rank${ranks.length > 1 ? "s" : ""} ${ranks.join(", ")}`;
}

function findingCard(finding, index) {
  const cost = finding.cost_ms;
  const ranks = namedRanks(finding.ranks);
  return html(`article.${finding.severity}`, {},
    html(".heading", {},
      html("h2", {}, finding.severity === "problem" ? `${index + 1}. ` : "Note: ", finding.title,
        html("code.tag", {}, finding.cause), ranks && html("code.tag", {}, ranks)),
      cost !== null && html("span", {}, millis(cost),
        html("span.soft", {}, report.steps ? ` per step · ${percent(cost / report.steps.mean_ms)}` : "")),
      cost === null && finding.cost_s !== null && html("span", {}, duration(finding.cost_s), html("span.soft", {}, " of the run"))),
    sourceLine(finding.where),
    html("ul.soft", {}, finding.evidence.map((line) => html("li", {}, line))),
    finding.fixes.map((fix, position) => html(".fix", {},
      html("b", {}, position ? "Or" : "Fix"),
      html("span", {}, fix.summary, fix.changes_results && html("span.soft", {}, " Can change results."),
        fix.code && html("pre.source.mono", {}, fix.code)),
      html("span.gain", {}, gain(fix.speedup)))));
}

function remarksSection() {
  const rows = [
    report.fine.length > 0 && ["Fine", report.fine.join(", ")],
    report.epoch_leaves_out && ["Not in the epoch time", report.epoch_leaves_out],
    ...report.not_measured.map(({ what, why }) => ["Not measured", `${what}: ${why}`]),
    ...report.warnings.map((warning) => ["Note", warning]),
  ].filter(Boolean);
  return rows.length > 0 && section("What this covers", "",
    rows.map(([label, text]) => html("p.soft", {}, html("b", {}, `${label}: `), text)));
}

function drawPage() {
  const command = report.job?.command ?? [];
  const subject = (command.length ? command : report.sources).join(" ");
  document.title = `${sentence(report.verdict)}: ${subject} · Stoker`;
  fill(document.querySelector("main"), {}, [
    html(".top", {}, html("span.brand", {}, "Stoker"), html("code", {}, subject)),
    verdictSection(), report.findings.map(findingCard), forecastsSection(),
    operatorsSection(), wholeRunSection(), timeSection(), ranksSection(), flameSection(),
    linesSection(), devicesSection(), traceSection(), setupSection(), remarksSection(),
  ]);
  showTips();
}
