// Records that are written once and read in the same order. What memory should not hold waits in a temporary file.
#pragma once

#include <cstring>
#include <fmt/format.h>
#include <vector>

#include "daemon/cli/temporary_file.h"
#include "daemon/io/files.h"

namespace decant {

template <class Record>
class RecordFile {
public:
    void add(const Record& record) {
        newest_.push_back(record);
        if (newest_.size() < block_records) return;
        if (status_ && !file_.is_open()) file_ = temporary_file();
        std::string bytes(block_bytes, '\0');
        std::memcpy(bytes.data(), newest_.data(), block_bytes);
        if (status_ && (!file_.is_open() || !write_all(file_.number(), bytes))) status_ = failure();
        ++blocks_;
        newest_.clear();
    }

    // Fails if any record could not be kept.
    [[nodiscard]] Status for_each(const auto& action) const {
        DECANT_TRY(status_);
        std::vector<Record> block(blocks_ > 0 ? block_records : 0);
        for (uint64_t number = 0; number < blocks_; ++number) {
            const std::string bytes = file_.read_at(number * block_bytes, block_bytes);
            if (bytes.size() != block_bytes) return failure();
            std::memcpy(block.data(), bytes.data(), block_bytes);
            for (const Record& record : block) action(record);
        }
        for (const Record& record : newest_) action(record);
        return Ok{};
    }

private:
    static constexpr size_t block_records = 16'384;
    static constexpr size_t block_bytes = block_records * sizeof(Record);

    static Error failure() {
        return {"cannot_write",
                fmt::format("cannot keep the values for the report in {}: {}", temporary_folder(), errno_text()),
                "set TMPDIR to a folder with room"};
    }

    std::vector<Record> newest_;
    Descriptor file_;
    uint64_t blocks_ = 0;
    Status status_ = Ok{};
};

}  // namespace decant
