// Cuts encoded or forwarded text into its rows.
#pragma once

#include <string_view>
#include <vector>

namespace decant {

// Each row comes with its line break. One of CSV or of line protocol may have more line breaks, in quotes.
std::vector<std::string_view> split_rows(std::string_view lines, bool is_csv);

}  // namespace decant
