#pragma once

#include <string_view>
#include <vector>

namespace stoker::masking {

struct PythonPiece {
  enum class Kind {
    Code,
    Comment,
    OpeningQuote,
    ClosingQuote,
    Text,        // Of a string.
    Format,      // What follows the colon in an f-string's field.
    LongNumber,  // One that could be a secret, such as a PIN.
  };

  Kind kind;
  std::string_view text;
  int depth;  // How many strings it lies in. A string's own quotes lie in it.
};

// Cuts any text into pieces, which follow one another with nothing left out. F-strings nest, as
// they do from Python 3.12.
std::vector<PythonPiece> python_pieces(std::string_view source);

}  // namespace stoker::masking
