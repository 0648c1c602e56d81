// Reads the files that `run` and `send` are given for one stream.
#pragma once

#include "daemon/cli/commands.h"
#include "daemon/cli/input_files.h"
#include "daemon/runtime/deliveries.h"
#include "engine/ingest/decoder.h"

namespace decant {

class Destination {
public:
    virtual ~Destination() = default;
    virtual void push(const Batch& batch) = 0;
    // `after` is the time of the last good row before it, or `min_time`.
    virtual void reject(const Problem& problem, std::string_view raw, Time after) = 0;
    // Asked after each piece of input: an error ends the reading.
    [[nodiscard]] virtual Status status() = 0;
};

class InputReader final : private DecodeTarget {
public:
    InputReader(std::shared_ptr<const StreamSpec> stream, InputOptions options, Destination& destination)
        : options_(std::move(options)), destination_(destination), builder_(std::move(stream)) {}

    Status read(const InputFile& file);
    // Fails if there was a file of which no row could be read. Files that were found may be empty, but not all.
    [[nodiscard]] Status verdict() const;
    // The rows of the file that was read last.
    [[nodiscard]] uint64_t rows() const { return rows_; }
    // A line for each thing that was in the files and is not in the stream.
    [[nodiscard]] std::string notes() const;

private:
    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override;
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    [[nodiscard]] Time arrival() const override { return min_time; }
    Delivery new_delivery() override { return next_delivery(); }

    void judge(const InputFile& file);
    void preview_times(const DecodeOptions& options, std::string_view start, bool is_whole);
    [[nodiscard]] DecodeOptions options_for(const InputFile& file, std::string_view start) const;

    InputOptions options_;
    Destination& destination_;
    RowBuilder builder_;
    Status verdict_ = Ok{};
    uint64_t other_measurements_ = 0;
    size_t files_ = 0;
    std::vector<std::string> empty_files_;
    // The state of the file that is being read.
    uint64_t rows_ = 0;
    Time last_time_ = min_time;
    std::string first_problem_;
    bool has_value_ = false;
    bool has_bad_value_ = false;
};

}  // namespace decant
