#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

std::string format_ms(double ms);                        // "0.42 ms", "4.2 ms", "69 ms", "12.5 s"
std::string format_duration(double seconds);             // "4.2 s", "3 m 20 s", "11 h 20 m"
std::string format_percent(double share);                // "70%"
std::string format_number(double value);                 // "4.2", "464", "11,689,512"
std::string format_bytes(double bytes);                  // "1.5 GB"
std::string name_ranks(const std::vector<int>& sorted);  // "rank 3", "ranks 0-6, 9"
std::string count_of(std::int64_t count, std::string_view noun);  // "1 worker", "2 batches"

}  // namespace stoker
