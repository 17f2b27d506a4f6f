#include "data/inspect/trials.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/clock.h"
#include "data/common/fail.h"
#include "data/common/parallel.h"
#include "data/convert/pack_files.h"
#include "data/convert/repack.h"
#include "data/loader/pipeline.h"

namespace stoker::data {
namespace {

constexpr int kTrialRounds = 5;
constexpr Nanos kTrialTime = 40 * kMillisecond;

// Ctrl-C waits the few seconds until it is gone, so that no copy of the data is left behind.
class TrialFolder {
 public:
  TrialFolder() {
    const char* parent = std::getenv("TMPDIR");
    path_ = fmt::format("{}/stoker-inspect-XXXXXX", parent != nullptr ? parent : "/tmp");
    if (mkdtemp(path_.data()) == nullptr) throw system_error(path_);
    path_ = resolved_path(path_);
    sigset_t stops;
    sigemptyset(&stops);
    for (const int stop : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stops, stop);
    pthread_sigmask(SIG_BLOCK, &stops, &signals_before_);
  }
  TrialFolder(const TrialFolder&) = delete;
  TrialFolder& operator=(const TrialFolder&) = delete;
  ~TrialFolder() {
    remove_tree(path_);
    pthread_sigmask(SIG_SETMASK, &signals_before_, nullptr);
  }

  std::string path(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  static void remove_tree(const std::string& path) {
    if (std::remove(path.c_str()) == 0) return;
    for (const std::string& name : list_folder(path)) remove_tree(fmt::format("{}/{}", path, name));
    std::remove(path.c_str());
  }

  std::string path_;
  sigset_t signals_before_{};
};

struct Contender {
  Choice choice;
  std::unique_ptr<Pipeline> pipeline;
  // One for each thread. They keep their memory from round to round, as in a long epoch.
  std::vector<std::unique_ptr<BatchBuilder>> builders;
};

class Trials {
 public:
  Trials(const Survey& survey, int threads)
      : survey_(survey),
        selection_{.drop = {survey.object_fields.begin(), survey.object_fields.end()}},
        threads_(threads) {
    constexpr double kLargestBatch = 32 << 20;
    batch_size_ = std::clamp(kLargestBatch / survey.file_bytes_per_sample, 1.0, 32.0);
  }

  std::vector<Choice> run() {
    add({.name = "as is",
         .bytes_per_sample = survey_.file_bytes_per_sample,
         .files_per_sample = survey_.files_per_sample()},
        open_file_source(as_file_set(survey_.sound)));
    if (survey_.files_by_extension.contains("npz")) {
      for (const bool compress : {false, true}) add_npz(compress);
    }
    for (const Codec codec : {Codec::None, Codec::Lz4, Codec::Zstd}) add_pack(codec);
    try {
      race();
    } catch (const Error&) {
      batch_size_ = 1;  // Samples of mixed types or rates make no batch.
      race();
    }
    std::vector<Choice> choices;
    choices.reserve(contenders_.size());
    for (const Contender& contender : contenders_) choices.push_back(contender.choice);
    return choices;
  }

 private:
  FileSet as_file_set(Catalog catalog) const {
    return {std::move(catalog), selection_, FileSet::Extras::Ignore, 1};
  }

  void add(Choice choice, std::unique_ptr<Source> source) {
    PipelineOptions options{.threads = threads_};
    const Transform crop{.op = Transform::Op::RandomResizedCrop,
                         .size = {224},
                         .scale = {0.08, 1},
                         .ratio = {3.0 / 4, 4.0 / 3}};
    for (const FieldSummary& field : source->fields()) {
      if (field.kind == Kind::Image) options.transforms.push_back({{field.name}, {crop}});
    }
    Contender contender{std::move(choice),
                        std::make_unique<Pipeline>(std::move(source), std::move(options))};
    Pipeline& pipeline = *contender.pipeline;
    while (std::ssize(contender.builders) < threads_) {
      contender.builders.push_back(std::make_unique<BatchBuilder>(
          pipeline.source(), pipeline.recipe(), nullptr,
          [pool = pipeline.pool()](std::size_t size) { return pool->take(size); }));
    }
    contenders_.push_back(std::move(contender));
  }

  void add_npz(bool compress) {
    Catalog catalog = survey_.sound;
    std::vector<std::string> results(catalog.files.size());
    std::atomic<std::int64_t> growth = 0;
    for_each_index(results.size(), threads_, [&](std::size_t index) {
      if (catalog.roles[catalog.files[index].role].format != Format::Npz) return;
      Arena arena;
      const InputFile file(survey_.file_paths[index]);
      const std::string bytes = rewrite_npz(ZipReader(file, arena), {}, compress);
      results[index] = folder_.path(fmt::format("{}-{}.npz", compress, index));
      write_new_file(results[index], bytes);
      growth += static_cast<std::int64_t>(bytes.size() - file.size());
    });
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (results[index].empty()) continue;
      catalog.files[index].name_at = catalog.names.size();
      catalog.files[index].key_length = results[index].size();
      catalog.names.append(results[index]).push_back('\0');
    }
    add({.name = compress ? "npz, compressed" : "npz, stored",
         .form = Choice::Form::Npz,
         .is_compressed = compress,
         .bytes_per_sample = survey_.file_bytes_per_sample + 1.0 * growth / survey_.sound.size(),
         .files_per_sample = survey_.files_per_sample()},
        open_file_source(as_file_set(std::move(catalog))));
  }

  void add_pack(Codec codec) {
    const std::string name(name_of(codec));
    const std::string path = folder_.path(name);
    const Description pack =
        pack_files(as_file_set(survey_.sound), path, {.codecs = {name}, .threads = threads_})
            .description;
    double bytes = 0;  // Without the notes, which do not grow with the samples.
    for (const auto& shard : pack.shards)
      bytes += shard.footer.index_offset + shard.footer.index_bytes;
    add({.name = codec == Codec::None ? "pack" : "pack, " + name,
         .form = Choice::Form::Pack,
         .is_compressed = codec != Codec::None,
         .codec = codec,
         .bytes_per_sample = bytes / pack.samples},
        open_pack_source(path, {}, false));
  }

  double time_loader(const Contender& contender) const {
    std::atomic<std::uint64_t> next = 0;
    std::atomic<double> samples_per_s = 0;
    const Nanos deadline = now() + kTrialTime;
    for_each_index(threads_, threads_, [&](std::size_t thread) {
      std::vector<std::uint32_t> samples(batch_size_);
      const Nanos start = now();
      if (start > deadline) return;  // It would run alone, and count twice.
      std::size_t done = 0;
      for (; done == 0 || now() < deadline; done += batch_size_) {
        std::uint64_t number = next.fetch_add(batch_size_);
        const Random draws(number);
        for (std::uint32_t& sample : samples) sample = number++ % survey_.sound.size();
        contender.builders[thread]->build(samples, draws, false);
      }
      samples_per_s += done / to_seconds(now() - start);
    });
    return samples_per_s;
  }

  // In turns, and by the best round: the machine's other work can only slow one down.
  void race() {
    for (int round = 0; round < kTrialRounds; ++round) {
      for (Contender& contender : contenders_) {
        double& best = contender.choice.warm_samples_per_s;
        best = std::max(best, time_loader(contender));
      }
    }
  }

  const Survey& survey_;
  Selection selection_;
  int threads_;
  std::size_t batch_size_;
  TrialFolder folder_;
  std::vector<Contender> contenders_;
};

}  // namespace

std::vector<Choice> try_choices(const Survey& survey, int threads) {
  return Trials(survey, threads).run();
}

}  // namespace stoker::data
