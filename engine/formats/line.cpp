// InfluxDB's line protocol: measurement[,tag=value...] field=value[,field=value...] [timestamp]
#include <charconv>
#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/formats/cell_encoder.h"
#include "engine/formats/line_names.h"
#include "engine/formats/line_syntax.h"
#include "engine/ingest/wildcard_paths.h"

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
    // Sinks send nanoseconds. A line with no time gets one now, since it may wait long for its sink.
    std::optional<Problem> append_forwarded(std::string& out, std::string_view line) override {
        if (is_quality_record(line)) return Decoder::append_forwarded(out, line);
        line = trim(line);
        const auto [end, timestamp, has_wide_gap] = shape_of_point(line);
        if (end != PointShape::End::whole) return Problem{Reason::malformed, expected_shape};
        Time time = min_time;
        if (timestamp.empty())
            time = next_stamp();
        else if (std::from_chars(timestamp.begin(), timestamp.end(), time).ec != std::errc{} ||
                 __builtin_mul_overflow(time, options().precision, &time))
            return Problem{Reason::bad_time, "the timestamp is too large for its precision"};
        out += trim(line.substr(0, line.size() - timestamp.size()));
        if (time != min_time) append_number(out += ' ', time);
        return std::nullopt;
    }

    // Lines that arrive together are a nanosecond apart, since InfluxDB keeps one point for each series and time.
    Time next_stamp() {
        const Time arrival = context().arrival;
        const bool is_taken =
            arrival != min_time && arrival <= last_stamp_ && last_stamp_ - arrival < 100 * millisecond;
        return last_stamp_ = is_taken ? last_stamp_ + 1 : arrival;
    }

    Continuation continues(std::string_view line) override {
        const PointShape::End end = shape_of_continuation(line).end;
        if (end == PointShape::End::whole) return Continuation::ends_row;
        if (end == PointShape::End::malformed) return Continuation::is_no_part;
        // On a connection the quote may never be closed, and the readings after it must not wait for that.
        return !is_bounded() && !is_open_on_purpose_ && is_reading(line) ? Continuation::is_no_part
                                                                         : Continuation::goes_on;
    }

    // Text such as "exit code=1" is a well-formed point too.
    bool is_reading(std::string_view line) {
        const PointShape shape = shape_of_point(line);
        const std::string_view measurement = measurement_of(trim(line));
        return shape.end == PointShape::End::whole && (!shape.timestamp.empty() || measurement == open_measurement_ ||
                                                       target().builder(measurement) != nullptr);
    }

    bool opens_string(std::string_view line) {
        if (line.find('"') == std::string_view::npos) return false;
        const PointShape shape = shape_of_point(line);
        if (shape.end != PointShape::End::in_string) return false;
        open_measurement_ = measurement_of(trim(line));
        is_open_on_purpose_ = shape.has_wide_gap;
        return true;
    }

    void free_scratch() override { free_buffer(unescaped_); }

    void decode(std::string_view line) override {
        rest_ = trim(line);
        if (rest_.front() == '#') return;
        if (opens_string(line)) return hold_open(line);
        // Views point into this, so it must not grow while the line is read.
        unescaped_.clear();
        if (unescaped_.capacity() < line.size()) unescaped_.reserve(line.size());

        const std::string_view measurement = take(end_of_value);
        const std::string_view stream = options().stream.empty() ? measurement : options().stream;
        const std::string_view tags = rest_.substr(0, rest_.find(' '));
        if (measurement.empty() || std::find(tags.end(), rest_.end(), '=') == rest_.end())
            return reject(stream, {Reason::malformed, expected_shape}, line);
        RowBuilder* builder = builder_for(stream, line);
        if (builder == nullptr) return;

        line_ = line;
        if (is_learning() && line.find('\\') != std::string_view::npos) learn_nothing();
        has_wildcards_ = wildcards_.start_message(builder->spec());
        if (has_wildcards_) learn_nothing();
        if (const char* fault = read_pieces(*builder)) return reject(stream, {Reason::malformed, fault}, line);
        if (MessageFilter* where = filter()) where->offer("measurement", measurement);
        if (builder->spec()->keeps_others && context().timestamp.empty()) context().arrival = next_stamp();
        return has_wildcards_ ? end_rows(wildcards_, *builder, stream, line) : end_row(*builder, stream, line);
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
        return read_fields(builder);
    }

    const char* read_fields(RowBuilder& builder) {
        context().may_be_no_row = true;
        for (bool more = true; more; more = skip(',')) {
            const std::string_view name = take(end_of_name);
            if (name.empty() || !skip('=')) return "a field is not like name=value";
            const bool quoted = skip('"');
            const std::string_view value = take(quoted ? end_of_string : end_of_value);
            if (quoted && !skip('"')) return "a string has no closing quote";
            if (!quoted && value.empty()) return "a field has no value";
            // A bare word is no value of line protocol, and a point needs one.
            if (quoted || !is_ascii_letter(value.front()) || parse_boolean(value)) context().may_be_no_row = false;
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
        if (slot.index != RowBuilder::no_slot) return builder.set(slot, value);
        if (!has_wildcards_ || spelling == Spelling::tag || !wildcards_.take_field(name, value, builder))
            take_undeclared(builder, name, value, spelling);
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
            if (!in_string && rest_.front() == '\\' && take_backslashes(escapable)) continue;
            if (rest_.front() == '\\' && rest_.size() > 1 && escapable.find(rest_[1]) != std::string_view::npos)
                rest_.remove_prefix(1);
            unescaped_ += rest_.front();
            rest_.remove_prefix(1);
        }
        return std::string_view(unescaped_).substr(start);
    }

    // False if a single backslash escapes the next character.
    bool take_backslashes(std::string_view escapable) {
        const size_t run = std::min(rest_.find_first_not_of('\\'), rest_.size());
        if (run == rest_.size() || escapable.find(rest_[run]) != std::string_view::npos) {
            unescaped_.append(run / 2, '\\');
            rest_.remove_prefix(run - (run % 2));
            return run > 1;
        }
        // As in a Windows path, which InfluxDB keeps as it is.
        unescaped_.append(run - 1, '\\');
        rest_.remove_prefix(run - 1);
        const std::optional<char> coded = CodedCharacter::at_start_of(rest_);
        unescaped_ += coded.value_or('\\');
        rest_.remove_prefix(coded ? CodedCharacter::length : 1);
        return true;
    }

    static constexpr const char* expected_shape = "expected measurement,tag=value field=value timestamp";

    std::string open_measurement_;  // Of the line that has ended inside a string.
    bool is_open_on_purpose_ = false;
    Time last_stamp_ = min_time;
    std::string_view line_;
    std::string_view rest_;
    std::string unescaped_;
    WildcardPaths wildcards_;
    bool has_wildcards_ = false;
};

// Could a line inside one of these strings be taken for a point of its own?
bool has_point_in_string(std::string_view fields) {
    if (fields.find('"') == std::string_view::npos) return false;
    for (size_t start = fields.find_first_of("\r\n"); start != std::string_view::npos;) {
        const size_t end = fields.find_first_of("\r\n", ++start);
        if (end != std::string_view::npos &&
            shape_of_point(fields.substr(start, end - start)).end == PointShape::End::whole)
            return true;
        start = end;
    }
    return false;
}

struct LineStyle {
    static constexpr bool has_fixed_columns = false;
    static constexpr std::string_view integer_suffix = "i";
    static std::string header(const std::vector<std::string>& /*names*/) { return {}; }
    static std::string label(const std::string& name, size_t /*position*/) {
        std::string label = ",";
        append_line_name(label, name, LineName::key);
        return label + '=';
    }
    static void start(std::string& out, const std::string& /*label*/, Time /*time*/, const EncodeOptions& options) {
        append_line_name(out, options.measurement, LineName::measurement);
    }
    static void key(std::string& out, const std::string& label, std::string_view part) {
        if (!part.empty()) append_line_name(out += label, part, LineName::tag_value);
    }
    static void text(std::string& out, std::string_view content) {
        std::string escaped;
        for (const char c : content) {
            if (c == '"' || c == '\\') escaped += '\\';
            escaped += c;
        }
        append_as_utf8(out += '"', escaped);
        out += '"';
    }
    static void null(std::string& /*out*/, const std::string& /*label*/) {}
    static void other(std::string& out, const std::string& label, const Other& field) {
        if (field.spelling != Spelling::bare) return text(out += label, field.value);
        if (field.value != "null") out.append(label).append(field.value, field.value.starts_with('+') ? 1 : 0);
    }
    static void end(std::string& out, size_t fields_start, Time time) {
        if (out.size() == fields_start) out += ",_empty=true";  // A line needs a field.
        out[fields_start] = ' ';
        // InfluxDB ignores a second space. To a Decant daemon it says that no quote is stray.
        if (has_point_in_string(std::string_view(out).substr(fields_start))) [[unlikely]]
            out.insert(fields_start, 1, ' ');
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
