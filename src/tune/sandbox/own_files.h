#pragma once

#include <map>
#include <string>

#include "tune/sandbox/place.h"

namespace stoker::tune {

// The sockets, FIFOs and shared memory that a trial has made among other people's.
class OwnFiles {
 public:
  // All in `kept` is the trial's.
  explicit OwnFiles(const std::string& kept) : kept_(real_path(kept.c_str())) {}

  bool has(const Place& place) const;
  // For a call that is about to make it. What is there already stays another's.
  // With a `type`, a file of another type that turns up there is not removed.
  void claim(const Place& place, mode_t type = 0);
  void release(const Place& place) { paths_.erase(place.path); }
  void claim_contents(const Place& folder, const Place& new_name);

  // A killed job leaves them behind, and the next run could take a half-filled cache for whole.
  // Not for a trial under an overlay, whose paths lead to other files here.
  void remove_all() const;

 private:
  std::string kept_;
  std::map<std::string, mode_t> paths_;
};

}  // namespace stoker::tune
