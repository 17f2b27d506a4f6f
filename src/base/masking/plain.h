#pragma once

#include <string>
#include <string_view>
#include <vector>

// What is plain enough to be no secret.
namespace stoker::masking {

// "hf", "api" and "key" for "--hf_apiKey".
std::vector<std::string> parts_of(std::string_view name);

// Made of common words, as "max_length", "cuda:0" and "DataLoader" are.
bool is_plain_word(std::string_view word);

// The same for a value, where a word such as "password" is likely to be one.
bool is_plain_value(std::string_view value);

bool mentions_credential(std::string_view text);

// True for "api_key", and false for "key_size".
bool names_credential(std::string_view name);
bool names_quantity(std::string_view name);

// Up to three digits, a fraction, or a round number such as 50000 or 1536.
bool is_plain_number(std::string_view number);

// A number that `name` shows to be a size or a count.
bool is_quantity(std::string_view name, std::string_view number);

// One file's name, such as "train.csv" or "pair.cc:534".
bool is_file_name(std::string_view name);

// Masks each folder and name that is not plain.
std::string mask_path(std::string_view path);

}  // namespace stoker::masking
