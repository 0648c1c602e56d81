#include "daemon/cli/infer/sample.h"

#include "daemon/cli/infer/csv_sample.h"
#include "engine/formats/format.h"
#include "lang/binder.h"

namespace decant {
namespace {

class Sampler final : public DecodeTarget {
public:
    Sampler(const std::shared_ptr<const StreamSpec>& stream, std::function<void(const Batch&)> take,
            std::function<void(const Problem&)> reject)
        : builder_(stream), take_(std::move(take)), reject_(std::move(reject)) {}

    RowBuilder* builder(std::string_view /*stream*/) override { return &builder_; }
    void take(const RowBuilder& /*builder*/, const Batch& rows) override { take_(rows); }
    void reject_line(std::string_view /*stream*/, const Problem& problem, std::string_view /*raw*/) override {
        reject_(problem);
    }
    [[nodiscard]] Time arrival() const override { return min_time; }

private:
    RowBuilder builder_;
    std::function<void(const Batch&)> take_;
    std::function<void(const Problem&)> reject_;
};

}  // namespace

std::string plain_name(std::string_view text) {
    std::string name;
    for (const char c : lower(text.substr(0, text.find(", ")))) {
        const bool is_plain = is_digit(c) || (c >= 'a' && c <= 'z');
        if (is_plain || (!name.empty() && !name.ends_with('_'))) name += is_plain ? c : '_';
    }
    if (name.ends_with('_')) name.pop_back();
    if (name.empty()) return "number";
    return is_digit(name.front()) || name == "null" || name == "true" || name == "false" || name == "case" ||
                   name == "not"
               ? "c_" + name
               : name;
}

void decode_sample(std::string_view text, DecodeOptions options, const std::shared_ptr<const StreamSpec>& stream,
                   const std::function<void(const Batch&)>& take, const std::function<void(const Problem&)>& reject) {
    Sampler sampler(stream, take, reject);
    options.stream = stream->name;
    const std::unique_ptr<Decoder> decoder = make_decoder(std::move(options), sampler);
    decoder->feed(text);
    decoder->finish(Decoder::Ending::whole);
}

FileSample sample_of(std::string_view text, const InputOptions& options) {
    FileSample sample{options.format.value_or(detect_format(text))};
    const FormatSpec& format = format_spec(sample.format);
    if (format.has_header) return sample_of_csv(text, options.columns);
    const auto note = [&](std::string_view name, std::string_view value, bool is_tag) {
        auto column = std::ranges::find(sample.columns, name, &SampledColumn::name);
        if (column == sample.columns.end() && sample.columns.size() >= limits::columns) return;
        if (column == sample.columns.end()) column = sample.columns.insert(column, {std::string(name), {}, is_tag});
        column->texts.emplace_back(value);
    };
    std::string lines;
    for (const std::string_view line : format.names_stream ? split(text, '\n') : std::vector<std::string_view>()) {
        const std::string_view measurement = measurement_of(line);
        if (sample.measurement.empty() && !line.starts_with('#') && measurement != line)
            sample.measurement = measurement;
        if (measurement == sample.measurement) lines.append(line).push_back('\n');
    }
    decode_sample(
        format.names_stream ? lines : text, {.format = sample.format, .on_undeclared = note},
        bind_built_in_stream("CREATE STREAM sample (\"no such column\" TEXT);"), [](const Batch& /*rows*/) {},
        [](const Problem& /*problem*/) {});
    return sample;
}

}  // namespace decant
