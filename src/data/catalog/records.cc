#include "data/catalog/records.h"

namespace stoker::data {
namespace {

class SomeRecords final : public Records {
 public:
  SomeRecords(std::shared_ptr<const Records> all, std::span<const std::size_t> samples)
      : all_(std::move(all)), samples_(samples.begin(), samples.end()) {}

  std::size_t size() const override { return samples_.size(); }
  void read(std::size_t sample, SampleCollector& collector) const override {
    all_->read(samples_[sample], collector);
  }
  void expect(std::size_t sample, const Selection& selection) const override {
    all_->expect(samples_[sample], selection);
  }
  std::string describe(std::size_t sample) const override {
    return all_->describe(samples_[sample]);
  }
  const std::string& file_of(std::size_t sample) const override {
    return all_->file_of(samples_[sample]);
  }
  std::vector<Block> blocks(std::uint64_t /*block_bytes*/) const override {
    return {{0, static_cast<std::uint32_t>(size())}};
  }
  double bytes_per_sample() const override { return all_->bytes_per_sample(); }
  std::optional<std::uint64_t> weight(std::size_t sample, std::string_view field) const override {
    return all_->weight(samples_[sample], field);
  }

 private:
  std::shared_ptr<const Records> all_;
  std::vector<std::size_t> samples_;
};

}  // namespace

std::shared_ptr<const Records> some_of(std::shared_ptr<const Records> all,
                                       std::span<const std::size_t> samples) {
  return std::make_shared<SomeRecords>(std::move(all), samples);
}

}  // namespace stoker::data
