// InfluxDB's line protocol: measurement[,tag=value...] field=value[,field=value...] [timestamp]
#include <charconv>
#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/formats/cell_encoder.h"

namespace decant {
namespace {

constexpr Stops stops_at(std::string_view characters) {
    Stops stops{};
    for (const char c : characters) stops[static_cast<unsigned char>(c)] = true;
    stops['\\'] = true;
    return stops;
}

constexpr Stops end_of_value = stops_at(", ");
constexpr Stops end_of_name = stops_at(", =");
constexpr Stops end_of_string = stops_at("\"");
constexpr Stops end_of_plain_value = plain_stops(", =");

class LineDecoder final : public Decoder {
public:
    LineDecoder(DecodeOptions options, DecodeTarget& target) : Decoder(std::move(options), target) {
        context().timestamp_unit = this->options().precision;
        context().timestamp_optional = true;
    }

private:
    // Sinks send line protocol in nanoseconds.
    [[nodiscard]] std::string forwarded(std::string_view line) const override {
        if (options().precision == 1) return std::string(line);
        line = trim(line);
        const size_t start = line.rfind(' ') + 1;
        Time time = 0;
        const auto [end, error] = std::from_chars(line.begin() + start, line.end(), time);
        if (end != line.end() || error != std::errc{} || __builtin_mul_overflow(time, options().precision, &time))
            return std::string(line);
        return fmt::format("{}{}", line.substr(0, start), time);
    }

    void decode(std::string_view line) override {
        rest_ = trim(line);
        if (rest_.front() == '#') return;
        // Views point into this, so it must not grow while the line is read.
        unescaped_.clear();
        if (unescaped_.capacity() < line.size()) unescaped_.reserve(line.size());

        const std::string_view measurement = take(end_of_value);
        const std::string_view stream = options().stream.empty() ? measurement : options().stream;
        const std::string_view tags = rest_.substr(0, rest_.find(' '));
        if (measurement.empty() || std::find(tags.end(), rest_.end(), '=') == rest_.end())
            return reject(stream, {Reason::malformed, "expected measurement,tag=value field=value timestamp"}, line);
        RowBuilder* builder = builder_for(stream, line);
        if (builder == nullptr) return;

        line_ = line;
        if (is_learning() && line.find('\\') != std::string_view::npos) learn_nothing();
        if (const char* fault = read_pieces(*builder)) return reject(stream, {Reason::malformed, fault}, line);
        if (MessageFilter* where = filter()) where->offer("measurement", measurement);
        end_row(*builder, stream, line);
    }

    // Returns what is wrong, or null.
    const char* read_pieces(RowBuilder& builder) {
        start_row(builder);
        while (skip(',')) {
            const std::string_view name = take(end_of_name);
            if (name.empty() || !skip('=')) return "a tag is not like name=value";
            set(builder, name, take(end_of_value), Spelling::tag);
        }
        while (skip(' ')) continue;
        for (bool more = true; more; more = skip(',')) {
            const std::string_view name = take(end_of_name);
            if (name.empty() || !skip('=')) return "a field is not like name=value";
            const bool quoted = skip('"');
            const std::string_view value = take(quoted ? end_of_string : end_of_value);
            if (quoted && !skip('"')) return "a string has no closing quote";
            if (!quoted && value.empty()) return "a field has no value";
            set(builder, name, value, quoted ? Spelling::text : Spelling::bare);
        }
        if (!rest_.empty() && !skip(' ')) return "there is text after a closing quote";
        context().timestamp = trim(rest_);
        if (is_learning() && !context().timestamp.empty())
            note_place({offset_of(context().timestamp), context().timestamp.size(), {}, &end_of_plain_value, true});
        return nullptr;
    }

    void set(RowBuilder& builder, std::string_view name, std::string_view value, Spelling spelling) {
        const RowBuilder::Slot slot = builder.find(name);
        if (is_learning())
            note_place({offset_of(value), value.size(), slot,
                        spelling == Spelling::text ? &stops_in_quotes : &end_of_plain_value});
        if (slot.index == RowBuilder::no_slot) return take_undeclared(builder, name, value, spelling);
        builder.set(slot, value);
    }

    [[nodiscard]] size_t offset_of(std::string_view piece) const {
        return static_cast<size_t>(piece.data() - line_.data());
    }

    bool skip(char c) {
        if (!rest_.starts_with(c)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string_view take(const Stops& stops) {
        const char* end = std::ranges::find_if(rest_, [&](unsigned char c) { return stops[c]; });
        if (end != rest_.end() && *end == '\\') [[unlikely]]
            return take_escaped(stops);
        const std::string_view token(rest_.begin(), end);
        rest_.remove_prefix(token.size());
        return token;
    }

    // A backslash before anything that needs no escape is an ordinary character.
    std::string_view take_escaped(const Stops& stops) {
        const bool in_string = &stops == &end_of_string;
        const std::string_view escapable = in_string ? "\\\"" : "\\, =";
        const size_t start = unescaped_.size();
        while (!rest_.empty() && (rest_.front() == '\\' || !stops[static_cast<unsigned char>(rest_.front())])) {
            // As in a Windows path, which InfluxDB keeps as it is.
            const size_t run = rest_.find_first_not_of('\\');
            if (!in_string && run > 1 && run != std::string_view::npos &&
                escapable.find(rest_[run]) == std::string_view::npos) {
                unescaped_ += rest_.substr(0, run);
                rest_.remove_prefix(run);
                continue;
            }
            if (rest_.front() == '\\' && rest_.size() > 1 && escapable.find(rest_[1]) != std::string_view::npos)
                rest_.remove_prefix(1);
            unescaped_ += rest_.front();
            rest_.remove_prefix(1);
        }
        return std::string_view(unescaped_).substr(start);
    }

    std::string_view line_;
    std::string_view rest_;
    std::string unescaped_;
};

struct LineStyle {
    static constexpr bool has_fixed_columns = false;
    static constexpr std::string_view integer_suffix = "i";
    static std::string header(const std::vector<std::string>& /*names*/) { return {}; }
    static void escape(std::string& out, std::string_view content, std::string_view special) {
        std::string escaped;
        for (size_t i = 0; i < content.size(); ++i) {
            const char c = content[i];
            // Outside a string, backslashes are ordinary unless they stand before what they could escape.
            if (c == '\\' && !special.starts_with('"')) {
                const size_t after = content.find_first_not_of('\\', i);
                if (after != std::string_view::npos &&
                    std::string_view(", =\r\n").find(content[after]) == std::string_view::npos) {
                    escaped += content.substr(i, after - i);
                    i = after - 1;
                    continue;
                }
            }
            // The protocol has no way to write a line break.
            const bool breaks_line = c == '\n' || c == '\r';
            if (breaks_line || special.find(c) != std::string_view::npos) escaped += '\\';
            escaped += breaks_line ? 'n' : c;
        }
        append_as_utf8(out, escaped);
    }
    static std::string label(const std::string& name, size_t /*position*/) {
        std::string label = ",";
        escape(label, name, ", =\\");
        return label + '=';
    }
    static void start(std::string& out, const std::string& /*label*/, Time /*time*/, const EncodeOptions& options) {
        escape(out, options.measurement, ", \\");
    }
    static void key(std::string& out, const std::string& label, std::string_view part) {
        if (!part.empty()) escape(out += label, part, ", =\\");
    }
    static void text(std::string& out, std::string_view content) {
        escape(out += '"', content, "\"\\");
        out += '"';
    }
    static void null(std::string& /*out*/, const std::string& /*label*/) {}
    static void other(std::string& out, const std::string& label, const Other& field) {
        if (field.spelling != Spelling::bare) return text(out += label, field.value);
        if (field.value != "null") out.append(label) += field.value;
    }
    static void end(std::string& out, size_t fields_start, Time time) {
        if (out.size() == fields_start) out += ",_empty=true";  // A line needs a field.
        out[fields_start] = ' ';
        append_number(out += ' ', time);
        out += '\n';
    }
};

}  // namespace

extern const FormatSpec line_format{
    .id = Format::line,
    .name = "line",
    .content_type = "text/plain; charset=utf-8",
    .make_decoder = construct<Decoder, LineDecoder>,
    .make_encoder = construct<Encoder, CellEncoder<LineStyle>>,
    .names_stream = true,
    .has_timestamp = true,
};

}  // namespace decant
