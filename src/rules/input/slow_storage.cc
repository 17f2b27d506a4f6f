#include "rules/input/loading.h"

namespace stoker::rules {

MaybeClaim slow_storage(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  if (!loader.waits_for_disk()) return std::nullopt;
  Claim claim = claim_on_loader(Cause::SlowStorage, input, input.wait);
  point_at(claim, facts, loader.profile.lines_waiting_for_disk.front());
  const double share = loader.profile.share_in(ThreadState::WaitingForDisk);
  const bool has_items = loader.summary.item_ms.has_value();
  const Loader::Storage storage = loader.storage.value_or(Loader::Storage{});
  claim.show(Clue::StorageWait, has_items,
             Ms{share * loader.fetch_ms / (has_items ? loader.samples_per_batch.value_or(1) : 1)},
             loader.storage.has_value(), storage.mount, storage.type, Share{share});
  if (const auto room = facts.machine.host.available_bytes;
      room && loader.requested_bytes && loader.summary.batches_per_epoch) {
    const double total =
        *loader.requested_bytes * *loader.summary.batches_per_epoch * facts.machine.trainers;
    claim.show(total < *room ? Clue::FitsInCache : Clue::ExceedsCache, Bytes{total}, Bytes{*room});
  }
  claim.advise(
      Edit(Advice::CopyToLocalDisk, ChangeLoader{loader.id, ChangeLoader::How::LocalDisk}));
  claim.advise(packing(Advice::ReadInLargePieces,
                       loader.data_path.empty() ? storage.folder : loader.data_path),
               kChangesResults);
  offer_more_workers(claim, facts, input);
  return claim;
}

}  // namespace stoker::rules
