const micros = (us) => millis(us / 1000);
const MOST_RANK_ROWS = 64;

function linesSection() {
  const lines = charts.lines.length ? charts.lines : report.hot_lines.map(({ where, share }) => ({ ...where, share }));
  if (!lines.length) return null;
  const most = largest(lines.map((line) => line.ms ?? line.share));
  return section("Your lines", charts.lines.length ? "Time per step on each line, with the libraries that it calls. Workers run beside the trainer." : "By samples.",
    table([
      ["Line", (line) => html("code", {}, place(line)), "left"],
      ["Source", (line) => line.text, "wide.mono"],
      charts.lines.length > 0 && ["Doing", (line) => (line.role === "workers" ? "loading, in workers" : spaced(line.work)), "left"],
      charts.lines.length > 0 && report.exposed_ms && ["Device idle", (line) => (line.exposed_ms === null ? "" : millis(line.exposed_ms))],
      ["Time", (line) => (line.ms ? millis(line.ms) : percent(line.share))],
      ["", (line) => meter((line.ms ?? line.share) / most, colourOf(line.role === "workers" ? "data_wait" : line.work))],
    ].filter(Boolean), lines.slice(0, 20)));
}

function ranksSection() {
  const blamed = new Set(report.findings.filter((finding) => finding.severity === "problem" && finding.ranks.length < report.rank_count / 2)
    .flatMap((finding) => finding.ranks));
  const measured = report.ranks.filter((rank) => rank.step_ms);
  const ranks = measured.filter((rank, index) => index < MOST_RANK_ROWS || blamed.has(rank.rank));
  if (!ranks.length) return null;
  const longest = largest(ranks.map((rank) => rank.step_ms));
  const has = (field) => ranks.some((rank) => rank[field] !== null);
  return section("Ranks", ranks.length < measured.length ? `The first ${MOST_RANK_ROWS} of ${measured.length}, and those at fault.` : "Each rank's step, side by side.",
    table([
      ["Rank", (rank) => html(blamed.has(rank.rank) ? "span.blamed" : "span", {}, rank.rank), "left"],
      has("host") && ["Host", (rank) => rank.host, "left"],
      ["Ledger", (rank) => stackedBar(rank.ledger_ms, longest), "wide"],
      ["Step", (rank) => millis(rank.step_ms)],
      has("exposed_ms") && ["Device idle", (rank) => rank.exposed_ms && millis(sum(Object.values(rank.exposed_ms)))],
      has("last_at_collectives") && ["Came last", (rank) => rank.last_at_collectives],
      has("cause") && ["Own problem", (rank) => rank.cause, "left"],
    ].filter(Boolean), ranks),
    heatMap());
}

function devicesSection() {
  if (!report.devices.length) return null;
  const longest = largest(report.devices.map((device) => device.span_us));
  const parts = (device) => [
    ["compute", device.compute_us, "var(--forward)"],
    ["collectives, not behind compute", device.comm_us - device.overlap_us, "var(--communication)"],
    ["copies", device.busy_us - device.compute_us - device.comm_us + device.overlap_us, "var(--transfer)"],
    ["idle", device.span_us - device.busy_us, "var(--line)"],
  ];
  const bar = (device) => html(".stack", {}, parts(device).map(([name, us, background]) =>
    html("", { tip: `${name}: ${micros(us)}`, style: { width: `${(us / longest) * 100}%`, background } })));
  return section("Devices", "From each device's first event in the trace to its last.",
    table([
      ["Rank", (device) => device.rank, "left"],
      ["Device", (device) => `${device.device} ${device.name ?? ""}`, "left"],
      ["Time", bar, "wide"],
      ["Span", (device) => micros(device.span_us)],
      ["Busy", (device) => percent(device.busy_us / (device.span_us || 1))],
      ["Compute", (device) => micros(device.compute_us)],
      ["Collectives", (device) => (device.comm_us ? micros(device.comm_us) : "")],
      ["Overlapped", (device) => (device.comm_us ? percent(device.overlap_us / device.comm_us) : "")],
    ], report.devices.slice(0, MOST_RANK_ROWS)),
    html(".legend", {}, parts(report.devices[0]).map(([name, , colour]) => html("span", {}, swatch(colour), name))));
}

function tallyTable(title, tallies, colour, nameOf = (tally) => tally.name) {
  if (!tallies.length) return null;
  const has = (field) => tallies.some((tally) => field in tally);
  return [html("h3", {}, title), table([
    ["Name", nameOf, "wide.mono"],
    ["Count", (tally) => number(tally.count)],
    has("bytes") && ["Rate", (tally) => tally.bytes && tally.total_us && `${bytes((tally.bytes / tally.total_us) * 1e6)}/s`],
    has("device_us") && ["On the device", (tally) => tally.device_us && micros(tally.device_us)],
    ["Time", (tally) => micros(tally.total_us)],
    ["", (tally) => meter(tally.total_us / (tallies[0].total_us || 1), colour ?? colourOf(tally.name))],
  ].filter(Boolean), tallies.slice(0, 10))];
}

function traceSection() {
  const trace = report.trace;
  if (!trace) return null;
  const launches = trace.launches && ` ${counted(trace.launches.count, "kernel")} ran, half of them under ` +
    `${micros(trace.launches.median_kernel_us)}; launching them took the host ${micros(trace.launches.host_us)}.`;
  return section("Kernels and operators",
    `Totals over ${trace.steps ? counted(trace.steps, "step") : "the trace"}${report.rank_count > 1 ? " of one rank" : ""}; kernels and copies over the whole file.${launches ?? ""}`,
    tallyTable("What the host was doing while the device was idle", trace.idle, null, (tally) => spaced(tally.name)),
    tallyTable("Kernels", trace.kernels, "var(--forward)"),
    tallyTable("Operators, by time on the host", trace.operators, "var(--backward)"),
    tallyTable("Copies", trace.copies, "var(--transfer)"),
    tallyTable("Synchronisations", trace.synchronisations, "var(--device_wait)"),
    tallyTable("Operators on the CPU", trace.cpu_operators, "var(--user_code)"));
}

function setupSection() {
  const { loaders, model, gpus } = report;
  const or = (value, format) => (value === null ? "" : format(value));
  return (loaders.length > 0 || model || gpus.length > 0) && section("Set-up", "",
    gpus.length > 0 && table([
      ["GPU", (gpu) => `${gpu.index} ${gpu.name ?? ""}`, "wide"],
      ["Ranks", (gpu) => gpu.ranks.join(", ")],
      ["Busy", (gpu) => or(gpu.busy_percent, (value) => percent(value / 100))],
      ["SMs active", (gpu) => or(gpu.sm_percent, (value) => percent(value / 100))],
      ["Memory", (gpu) => or(gpu.used_bytes, (used) => `${bytes(used)} of ${bytes(gpu.total_bytes)}`)],
      ["Clock", (gpu) => or(gpu.clock_mhz, (mhz) => `${number(mhz)} MHz`)],
      ["Power", (gpu) => or(gpu.watts, (watts) => `${number(watts)} W`)],
    ], gpus.slice(0, MOST_RANK_ROWS)),
    loaders.length > 0 && table([
      ["Loader", (loader) => html("code", {}, loader.where && place(loader.where), loader.dataset), "wide"],
      ["For", (loader) => loader.role, "left"],
      ["Batch", (loader) => loader.batch_size],
      ["Workers", (loader) => loader.num_workers],
      ["Per item", (loader) => or(loader.item_ms, millis)],
      ["Collating", (loader) => or(loader.collate_ms, millis)],
      ["Top rate", (loader) => or(loader.top_samples_per_s, (rate) => `${number(rate)}/s`)],
    ], loaders),
    loaders.filter((loader) => loader.stages.some(({ name }) => name !== "other")).map((loader) => table([
      [`Stage of loading ${loader.dataset ?? ""}`, (stage) => stage.name, "wide"],
      ["Share", (stage) => percent(stage.share)],
      ["", (stage) => meter(stage.share, "var(--data_wait)")],
    ], loader.stages.filter(({ share }) => share >= 0.005))),
    model?.parameters > 0 && table([
      ["Model", (part) => (part === model ? html("b", {}, part.name ?? "all") : part.name), "wide"],
      ["Parameters", (part) => number(part.parameters)],
      ["Trainable", (part) => number(part.trainable)],
      ["", (part) => meter(part.parameters / (model.parameters || 1), "var(--forward)")],
    ], [model, ...model.modules.slice(0, 10)]));
}
