// The columns of a file, as texts, before anything is known of them.
#pragma once

#include "daemon/cli/commands.h"

namespace decant {

struct SampledColumn {
    std::string name;
    std::vector<std::string> texts{};  // In CSV, one for each row.
    bool is_tag = false;
    std::string unit{};  // From a row of units.
};

struct FileSample {
    Format format;
    std::vector<SampledColumn> columns{};
    std::string measurement{};  // The first measurement, in line protocol.
    bool has_header = true;
    bool is_toa5 = false;  // From a Campbell logger.
};

// The text as small letters, digits and underscores, without what follows a comma.
std::string plain_name(std::string_view text);

FileSample sample_of(std::string_view text, const InputOptions& options);

// Decodes the text for this stream, whatever it names.
void decode_sample(std::string_view text, DecodeOptions options, const std::shared_ptr<const StreamSpec>& stream,
                   const std::function<void(const Batch&)>& take, const std::function<void(const Problem&)>& reject);

}  // namespace decant
