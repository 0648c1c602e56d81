// The columns of a file, as texts, before anything is known of them.
#pragma once

#include "daemon/cli/commands.h"

namespace decant {

struct SampledColumn {
    std::string name;
    std::vector<std::string> texts{};  // In CSV, one for each row.
    bool is_tag = false;
};

struct FileSample {
    Format format;
    std::vector<SampledColumn> columns{};
    std::string measurement{};           // The first measurement, in line protocol.
    std::vector<std::string> doubled{};  // Names that its header has twice.
    bool has_header = true;
    bool marks_end = false;  // It is from a logger that stamps the end of each interval.
};

FileSample sample_of(std::string_view text, const InputOptions& options);

// Decodes the text for this stream, whatever it names.
void decode_sample(std::string_view text, DecodeOptions options, const std::shared_ptr<const StreamSpec>& stream,
                   const std::function<void(const Batch&)>& take, const std::function<void(const Problem&)>& reject);

}  // namespace decant
