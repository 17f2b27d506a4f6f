#include "cli/data_command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/units.h"
#include "data/catalog/walk.h"
#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"
#include "data/common/url_text.h"
#include "data/convert/pack_files.h"
#include "data/convert/repack.h"
#include "data/convert/verify.h"
#include "data/formats/key_names.h"
#include "data/inspect/wording.h"
#include "data/pack/pack.h"
#include "probe/cgroup.h"
#include "probe/host.h"

namespace stoker::cli {
namespace {

constexpr int kPackIsDamaged = 1;
constexpr int kMostDataThreads = 1024;

struct DataArguments {
  data::InspectOptions inspect;
  data::PackFilesOptions pack;
  data::RepackOptions repack;
  std::vector<std::string> sources;
  std::string root;
  std::string output;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::string tokens;
  std::uint64_t memory = 0;
  int threads = data::reading_threads();
  bool skip_bad = false;
  bool json = false;

  data::Selection selection() const {
    return {{keep.begin(), keep.end()}, {drop.begin(), drop.end()}};
  }
};

void print_data_text(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_error("standard output");
}

void warn_with_list(const std::string& warning, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  data::tell(warning);
  write_all(STDERR_FILENO, data::first_of(lines));
}

std::optional<double> memory_for_cache() {
  model::HostUsage usage = probe::read_host_usage("", {});
  probe::add_limits({}, probe::cgroup_folders("", getpid(), "memory"), usage);
  return usage.available_bytes;
}

data::TokenWindows token_windows(const DataArguments& arguments) {
  if (arguments.tokens.empty()) return {};
  const std::vector<std::string_view> parts = split(arguments.tokens, ':');
  const std::optional<data::Type> type = data::type_named(parts.front());
  const int length = parse_integer<int>(parts.back()).value_or(0);
  if (parts.size() != 2 || !type || length < 1)
    throw Error("--tokens takes a type and a length, as in uint16:1025");
  return {*type, static_cast<std::uint64_t>(length), static_cast<std::uint64_t>(length)};
}

int inspect_data(const DataArguments& arguments) {
  if (const std::string& path = arguments.sources[0];
      arguments.sources.size() == 1 && data::is_meant_as_pack(path)) {
    const data::Description pack = data::Pack(path, std::make_shared<data::Store>()).description();
    print_data_text(arguments.json ? to_json(pack) : describe_pack(data::without_keys(path), pack));
    return 0;
  }
  data::InspectOptions options = arguments.inspect;
  options.sources = arguments.sources;
  options.manifest_root = arguments.root;
  options.tokens = token_windows(arguments);
  options.memory_bytes = arguments.memory > 0 ? arguments.memory : memory_for_cache();
  const data::Inspection inspection = data::inspect(options);
  print_data_text(arguments.json ? to_json(inspection) : to_text(inspection));
  return 0;
}

int pack_data(const DataArguments& arguments) {
  data::PackFilesOptions options = arguments.pack;
  options.skip_bad = arguments.skip_bad;
  options.threads = arguments.threads;
  options.shows_progress = data::launcher_rank() == 0;
  data::Catalog catalog = data::open_samples(
      arguments.sources, arguments.root, token_windows(arguments), std::make_shared<data::Store>());
  catalog.allow_unsupported(arguments.skip_bad, "--skip-bad");
  // A manifest's folder is not itself the source.
  if (catalog.is_from_folders) {
    for (const std::string& root : catalog.roots) data::require_outside(arguments.output, root);
  }
  const data::FileSet files(std::move(catalog), arguments.selection(),
                            data::FileSet::Extras::Refuse);
  if (options.shows_progress) {
    for (const std::string& note : files.catalog().notes) data::tell(note);
  }
  const data::PackOutcome outcome = data::pack_files(files, arguments.output, options);
  if (!options.shows_progress) return 0;

  if (outcome.was_there_already) data::tell("these very files are packed there already");
  std::vector<std::string> reasons;
  reasons.reserve(outcome.skipped.size());
  for (const data::SkippedSample& sample : outcome.skipped) reasons.push_back(sample.reason);
  warn_with_list(
      fmt::format("left out {}, all listed in {}{}:", count_of(reasons.size(), "bad sample"),
                  arguments.output, data::kSkippedFile),
      reasons);
  print_data_text(describe_pack(arguments.output, outcome.description));
  return 0;
}

int repack_data(const DataArguments& arguments) {
  data::RepackOptions options = arguments.repack;
  options.selection = arguments.selection();
  options.skip_bad = arguments.skip_bad;
  options.threads = arguments.threads;
  options.shows_progress = true;
  const data::RepackOutcome outcome = data::repack(arguments.sources[0], arguments.output, options);

  for (const std::string& reason : outcome.skipped) data::tell("left out " + reason);
  for (const std::string& name : outcome.never_dropped)
    data::tell(fmt::format("no file has a field {} to drop", name));
  warn_with_list(
      "warning: " + data::key_names_warning(count_of(outcome.with_only_key_names.size(), "file")),
      outcome.with_only_key_names);
  if (outcome.other_files > 0 && !options.copy_others)
    data::tell(fmt::format("did not copy {} of other kinds; --copy-others would",
                           count_of(outcome.other_files, "file")));
  print_data_text(fmt::format(
      "{}: {}, {} and verified{}; {} became {}\n", printable(arguments.output),
      count_of(outcome.written + outcome.found_done, "npz file"),
      options.compress ? "compressed" : "stored",
      outcome.found_done > 0 ? fmt::format(" ({} there already)", format_number(outcome.found_done))
                             : "",
      format_bytes(outcome.bytes_before), format_bytes(outcome.bytes_after)));
  return 0;
}

int verify_data(const DataArguments& arguments) {
  const std::string& path = arguments.sources[0];
  const data::Description pack = data::read_description(path);
  const std::vector<std::string> faults = data::verify_pack(path, pack, true);
  for (const std::string& fault : faults) data::tell(fault);
  print_data_text(faults.empty()
                      ? describe_pack(path, pack) + "Every checksum matches.\n"
                      : fmt::format("{}: damaged in {} of {}\n", printable(path), faults.size(),
                                    count_of(pack.shards.size(), "shard")));
  return faults.empty() ? 0 : kPackIsDamaged;
}

void add_sources(CLI::App& command, DataArguments& arguments) {
  command
      .add_option("SRC", arguments.sources,
                  "Folders, each perhaps as FIELD=FOLDER or classes=FOLDER; a manifest or COCO "
                  "annotations; or tar shards or Parquet files, by name, pattern or URL")
      ->required();
  command.add_option("--root", arguments.root, "The folder that a manifest's paths start from");
  command.add_option("--tokens", arguments.tokens, "SRC is a flat file of tokens, read as windows")
      ->type_name("DTYPE:LENGTH");
}

void add_conversion_options(CLI::App& command, DataArguments& arguments) {
  command.add_option("-o,--output", arguments.output, "Where to write; nothing is overwritten")
      ->required();
  command.add_option("--keep", arguments.keep, "Only these fields, with commas between")
      ->delimiter(',');
  command.add_option("--drop", arguments.drop, "All but these fields")->delimiter(',');
  command.add_flag("--skip-bad", arguments.skip_bad, "List bad files and leave them out");
  command.add_option("--threads", arguments.threads, "Files read at a time; 1 suits a hard disk")
      ->check(CLI::Range(1, kMostDataThreads));
}

CLI::App* add_inspect(CLI::App& parent, DataArguments& arguments) {
  CLI::App* command =
      parent.add_subcommand("inspect", "Measure a data set, and say how to keep it");
  add_sources(*command, arguments);
  command->add_flag("--json", arguments.json, "Print one JSON object");
  command->add_option("--samples", arguments.inspect.samples, "The most samples to read")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  command->add_option("--memory", arguments.memory, "Memory for caching, if not this machine's")
      ->transform(CLI::AsSizeValue(true));
  command->footer("Example: stoker data inspect data/train");
  return command;
}

CLI::App* add_pack(CLI::App& parent, DataArguments& arguments) {
  CLI::App* command = parent.add_subcommand("pack", "Pack files for stoker.Loader, or resume that");
  add_sources(*command, arguments);
  add_conversion_options(*command, arguments);
  data::PackLayout& layout = arguments.pack.layout;
  command->add_option("--codec", arguments.pack.codecs, "none, lz4 or zstd; or FIELD=CODEC")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_flag("--shuffle", layout.shuffle, "Store the samples in random order");
  command->add_option("--copies", layout.copies, "With --shuffle: copies that epochs take in turn")
      ->check(CLI::Range(1, 1000));
  command->add_option("--seed", layout.seed, "For --shuffle");
  command->add_option("--shard-size", layout.shard_bytes, "The most to put in one shard (256MiB)")
      ->transform(CLI::AsSizeValue(true));
  command->footer("Example: stoker data pack data/train -o train.pack");
  return command;
}

CLI::App* add_repack(CLI::App& parent, DataArguments& arguments) {
  CLI::App* command =
      parent.add_subcommand("repack", "Write npz files again, stored or compressed");
  command->add_option("SRC", arguments.sources, "An npz file, or a folder")
      ->required()
      ->expected(1);
  add_conversion_options(*command, arguments);
  command->add_flag("--compress,!--store", arguments.repack.compress,
                    "Deflate, or not (the default)");
  command->add_flag("--copy-others", arguments.repack.copy_others, "Copy files of other kinds too");
  command->footer("Example: stoker data repack features -o slim --keep mel,tokens");
  return command;
}

CLI::App* add_verify(CLI::App& parent, DataArguments& arguments) {
  CLI::App* command = parent.add_subcommand("verify", "Check every byte of a pack");
  command->footer("Example: stoker data verify train.pack");
  command->add_option("PACK", arguments.sources)->required()->expected(1);
  return command;
}

}  // namespace

Command add_data(CLI::App& app) {
  auto arguments = std::make_shared<DataArguments>();
  CLI::App* parent = app.add_subcommand("data", "Measure and convert data sets");
  parent->footer("Example: stoker data inspect data/train");
  parent->require_subcommand(1);
  const std::vector<Command> commands = {
      {add_inspect(*parent, *arguments), [arguments] { return inspect_data(*arguments); }},
      {add_repack(*parent, *arguments), [arguments] { return repack_data(*arguments); }},
      {add_pack(*parent, *arguments), [arguments] { return pack_data(*arguments); }},
      {add_verify(*parent, *arguments), [arguments] { return verify_data(*arguments); }},
  };
  return {parent, [commands] {
            return std::find_if(commands.begin(), commands.end(),
                                [](const Command& command) { return command.arguments->parsed(); })
                ->run();
          }};
}

}  // namespace stoker::cli
