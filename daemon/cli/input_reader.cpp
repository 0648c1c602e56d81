#include "daemon/cli/input_reader.h"

#include <fmt/format.h>

#include "daemon/cli/console.h"
#include "daemon/io/files.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

// Decodes rows only for what their times show.
class TimePreview final : public DecodeTarget {
public:
    explicit TimePreview(const std::shared_ptr<const StreamSpec>& stream) : builder_(stream) {
        builder_.times().expect_file();
    }

    RowBuilder* builder(std::string_view stream) override {
        return same_name(stream, builder_.spec()->name) ? &builder_ : nullptr;
    }
    void take(const RowBuilder& /*builder*/, const Batch& /*rows*/) override {}
    void reject_line(std::string_view /*stream*/, const Problem& /*problem*/, std::string_view /*raw*/) override {}
    [[nodiscard]] Time arrival() const override { return min_time; }

    const TimeColumn& times() { return builder_.times(); }

private:
    RowBuilder builder_;
};

}  // namespace

Status InputReader::read(const InputFile& file) {
    const std::string& path = file.path;
    DECANT_LET(next_bytes, open_input(path));
    std::string start;
    bool ended = false;
    // A bracket alone does not say what is in it.
    while (!ended && start.find_first_of("\r\n", start.find_first_not_of("[{ \r\n")) == std::string::npos &&
           start.size() < limits::line_bytes) {
        DECANT_LET(bytes, next_bytes());
        start += bytes;
        ended = bytes.empty();
    }
    DECANT_TRY(check_is_text(start, path));

    ++files_;
    rows_ = 0;
    last_time_ = min_time;
    first_problem_.clear();
    has_value_ = has_bad_value_ = false;
    preview_times(options_for(file, start), start, ended);
    const std::unique_ptr<Decoder> decoder = make_decoder(options_for(file, start), *this);
    decoder->feed(start);
    size_t read_bytes = start.size();
    while (!ended) {
        DECANT_TRY(destination_.status());
        DECANT_LET(bytes, next_bytes());
        decoder->feed(bytes);
        read_bytes += bytes.size();
        show_progress([&] { return fmt::format("{}: {} MB read", path, read_bytes / 1'000'000); });
        ended = bytes.empty();
    }
    decoder->finish(Decoder::Ending::whole);
    judge(file);
    return destination_.status();
}

void InputReader::judge(const InputFile& file) {
    if (rows_ == 0 && file.is_found && first_problem_.empty())
        empty_files_.push_back(file.path);
    else if ((rows_ == 0 || (has_bad_value_ && !has_value_)) && verdict_)
        verdict_ = Error{"no_rows", "no row of " + file.path + " could be read", first_problem_};
}

Status InputReader::verdict() const {
    if (empty_files_.size() < files_) return verdict_;
    return Error{"no_rows", "there is no row in " + some_of(empty_files_)};
}

void InputReader::preview_times(const DecodeOptions& options, std::string_view start, bool is_whole) {
    if (builder_.time_slots().empty()) return;
    TimePreview preview(builder_.spec());
    const std::unique_ptr<Decoder> decoder = make_decoder(options, preview);
    decoder->feed(start);
    decoder->finish(is_whole ? Decoder::Ending::whole : Decoder::Ending::may_be_cut);
    builder_.times().start_file(preview.times());
}

DecodeOptions InputReader::options_for(const InputFile& file, std::string_view start) const {
    const std::string& path = file.path;
    const Format format = options_.format ? *options_.format : detect_format(start);
    const std::string& stream = builder_.spec()->name;
    // A file that names the stream may hold other measurements too. One that does not is all for this stream.
    const bool by_measurement = format_spec(format).names_stream && has_measurement(start, stream);
    std::error_code ignored;
    return {.format = format,
            .stream = by_measurement ? "" : stream,
            .columns = options_.columns,
            .precision = options_.precision,
            .origin = path == "-" ? "standard input" : path,
            .file = std::filesystem::path(path).filename(),
            .expects_records = start.find(R"({"_quality")") != std::string_view::npos,
            .selection = {.constants = file.labels},
            .is_bounded = path != "-" && std::filesystem::is_regular_file(path, ignored)};
}

RowBuilder* InputReader::builder(std::string_view stream) {
    return same_name(stream, builder_.spec()->name) ? &builder_ : nullptr;
}

void InputReader::take(const RowBuilder& /*builder*/, const Batch& rows) {
    for (const Column& column : rows.columns)
        for (size_t row = 0; row < rows.size() && !has_value_; ++row) has_value_ = !column.null_at(row);
    rows_ += rows.size();
    last_time_ = rows.times.back();
    destination_.push(rows);
}

void InputReader::reject_line(std::string_view /*stream*/, const Problem& problem, std::string_view raw) {
    if (problem.reason == Reason::unknown_stream) {
        ++other_measurements_;
        return;
    }
    has_bad_value_ = has_bad_value_ || problem.keeps_row;
    if (first_problem_.empty()) first_problem_ = problem.detail;
    destination_.reject(problem, raw, builder_.batch().empty() ? last_time_ : builder_.batch().times.back());
}

std::string InputReader::notes() const {
    std::string notes;
    if (const auto& ignored = builder_.ignored(); !ignored.empty())
        notes += "  not declared, so ignored: " + printable(join(std::vector(ignored.begin(), ignored.end()))) + "\n";
    if (!empty_files_.empty()) notes += "  no rows in " + printable(some_of(empty_files_)) + "\n";
    if (other_measurements_ > 0)
        notes += fmt::format("  {} lines of other measurements were passed over\n", other_measurements_);
    return notes;
}

}  // namespace decant
