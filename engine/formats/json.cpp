// JSON and SenML: each object is a row. Scalars are taken as text, so a time keeps every digit and NaN is only a
// missing value.
#include <simdjson.h>

#include "engine/base/text.h"
#include "engine/formats/cell_encoder.h"
#include "engine/formats/senml.h"
#include "engine/ingest/json_framer.h"
#include "engine/ingest/wildcard_paths.h"

namespace decant {
namespace {

namespace json = simdjson::ondemand;

class JsonDecoder final : public Decoder {
public:
    using Decoder::Decoder;

private:
    [[nodiscard]] bool is_whole(std::string_view line) const override {
        return line.ends_with('}') || line.ends_with(']');
    }

    [[nodiscard]] bool is_between_rows() const override { return framer_.is_idle(); }

    [[nodiscard]] bool is_inside_row() const override { return framer_.in_object(); }

    void decode(std::string_view line) override {
        const std::string_view text = trim(line);
        const size_t start = text.starts_with('{') ? 0 : json_after_topic(text);
        const bool is_one_object = framer_.is_idle() && text[start] == '{' && text.ends_with('}');
        const auto is_odd = [](unsigned char c) { return c > '~' || c == '\\' || c == '['; };
        if (is_learning() && (!is_one_object || line.front() != '{' || options().format == Format::senml ||
                              std::ranges::any_of(line, is_odd)))
            learn_nothing();
        if (!is_one_object) return framer_.scan(line, true);
        const char* fault = take_object(text.substr(start), trim(text.substr(0, start)));
        if (fault == nullptr) return;
        learn_nothing();
        // The line may start a longer object, or hold several. But a bad line must cost no more than itself.
        if (start == 0 && (std::ranges::count(text, '{') > 1 || std::string_view(fault) == more_follows))
            framer_.scan(line, true);
        else
            reject(options().stream, {Reason::malformed, fault}, line);
    }

    bool take_long(std::string_view start) override {
        if (!framer_.in_array() && !trim(without_byte_order_mark(start)).starts_with('[')) return false;
        framer_.scan(without_byte_order_mark(start), false);
        return true;
    }

    void end_of_input() override { framer_.finish(); }

    [[nodiscard]] size_t held_bytes() const override {
        return Decoder::held_bytes() + framer_.held_bytes() + pack_.held_bytes() +
               (files_.size() * sizeof(*files_.begin()));
    }

    void free_scratch() override {
        if (parser_.capacity() > idle_buffer_bytes) parser_ = json::parser();
        free_buffer(padded_);
        free_buffer(path_);
    }

    // Returns what is wrong if the text is not JSON, and else null.
    const char* take_object(std::string_view text, std::string_view topic = {}) {
        RowBuilder* builder = builder_for(options().stream, text);
        if (builder == nullptr) return nullptr;
        json::document document;
        json::object object;
        if (!open(text, document, object)) return not_valid;
        if (options().relayed && text.starts_with(R"({"_reject")")) {
            pass_on_reject(object);
            return nullptr;
        }
        if (options().relayed && text.starts_with(R"({"_unit")")) return settle_unit(object, *builder->spec());
        if (options().relayed && text.starts_with(R"({"_file")")) return go_on_in_file(object);
        if (options().format == Format::senml) return take_senml(object, *builder, text);
        start_row(*builder);
        has_wildcards_ = wildcards_.start_message(builder->spec());
        if (has_wildcards_) learn_nothing();
        if (!topic.empty()) set(*builder, "topic", topic, Spelling::tag);
        path_.clear();
        list_ = {};
        is_row_itself_ = false;
        if (!read_object(object, *builder)) return not_valid;
        if (!failed(document.current_location().error())) return more_follows;
        if (!list_.empty() && !is_row_itself_ && !in_list_ && (!has_wildcards_ || wildcards_.rows() == 0))
            take_list();
        else if (has_wildcards_)
            end_rows(wildcards_, *builder, options().stream, text);
        else
            end_row(*builder, options().stream, text);
        return nullptr;
    }

    bool open(std::string_view text, json::document& document, json::object& object) {
        padded_.clear();
        append_as_utf8(padded_, text);
        const size_t length = padded_.size();
        padded_.append(simdjson::SIMDJSON_PADDING, ' ');
        return !failed(parser_.iterate(padded_.data(), length, padded_.size()).get(document)) &&
               !failed(document.get_object().get(object));
    }

    // An object with no time of its own, around an array of objects: each of those is a row, with what the outer one
    // says of it.
    void take_list() {
        const std::string list(list_);
        const std::string outer = padded_.substr(0, static_cast<size_t>(list_.data() - padded_.data())) + "[]" +
                                  std::string(trim(std::string_view(list_.end(), padded_.data() + padded_.size())));
        in_list_ = true;
        JsonFramer(listener(outer.substr(0, outer.size() - 1))).scan(list, true);
        in_list_ = false;
    }

    // `outer` is the start of an object, whose members each one gets before its own.
    JsonFramer::Listener listener(const std::string& outer) {
        const auto refuse = [this](const std::string& why, std::string_view text) {
            reject(options().stream, {Reason::malformed, why}, text);
        };
        const auto take = [this, outer, refuse](std::string_view object) {
            if (const char* fault =
                    take_object(outer.empty() ? std::string(object) : outer + ',' + std::string(object.substr(1))))
                refuse(fault, object);
        };
        return {take, refuse, [this] { pack_ = {}; }};
    }

    const char* take_senml(json::object& object, RowBuilder& builder, std::string_view raw) {
        SenmlPack::Record record;
        for (auto field : object) {
            std::string_view label;
            json::value value;
            if (failed(field.unescaped_key().get(label)) || failed(field.value().get(value))) return not_valid;
            std::string_view text = trim(value.raw_json_token());
            if (text.starts_with('"') && failed(value.get_string().get(text))) return not_valid;
            record[std::string(label)] = text;
        }
        const std::string own_name = record.contains("n") ? record.at("n") : "";
        const auto resolved = pack_.resolve(std::move(record), context().arrival);
        if (!resolved) reject(options().stream, {Reason::malformed, resolved.error().message}, raw);
        if (!resolved || resolved->empty()) return nullptr;
        fill_row(*resolved, own_name, builder);
        end_row(builder, options().stream, raw);
        return nullptr;
    }

    // A field may have the record's own name, and any column the long form of a label.
    void fill_row(const SenmlPack::Record& record, const std::string& own_name, RowBuilder& builder) {
        static const std::map<std::string, std::string> long_forms{{"n", "name"}, {"u", "unit"}, {"v", "value"}};
        start_row(builder);
        context().timestamp = {};
        context().timestamp_unit = second;
        context().timestamp_optional = true;
        const RowBuilder::Slot named = builder.find(own_name);
        const bool has_own_column = named.index != RowBuilder::no_slot && !builder.gives_key(named) &&
                                    !record.contains(lower(own_name)) &&
                                    std::ranges::count(builder.time_slots(), named.index) == 0;
        for (const auto& [label, text] : record) {
            const auto long_form = long_forms.find(label);
            const bool is_long =
                long_form != long_forms.end() && builder.find(long_form->second).index != RowBuilder::no_slot;
            if (label == "t") context().timestamp = text;
            if (has_own_column && label.starts_with('v')) builder.set(named, text);
            if (label != "bn" || builder.find(label).index != RowBuilder::no_slot)
                set(builder, is_long ? long_form->second : label, text,
                    label == "v" || label == "vb" || label == "s" || label == "t" ? Spelling::bare : Spelling::text);
        }
    }

    void set(RowBuilder& builder, std::string_view name, std::string_view text, Spelling spelling) {
        if (const RowBuilder::Slot slot = builder.find(name); slot.index != RowBuilder::no_slot)
            builder.set(slot, text);
        else
            take_undeclared(builder, name, text, spelling);
    }

    static constexpr const char* not_valid = "the JSON is not valid";
    static constexpr const char* more_follows = "there is more after the JSON object";

    static bool failed(simdjson::error_code code) { return code != simdjson::SUCCESS; }

    // The depth is bounded by the paths that the stream and the source name.
    bool read_object(json::object& object, RowBuilder& builder) {
        const size_t prefix = path_.size();
        for (auto field : object) {
            std::string_view name;
            json::value value;
            if (failed(field.unescaped_key().get(name)) || failed(field.value().get(value))) return false;
            if (!read_member(prefix, name, value, builder)) return false;
        }
        return true;
    }

    // Along a path with braces, an array is an object whose names are 0, 1, 2...
    bool read_elements(json::array& array, RowBuilder& builder) {
        const size_t prefix = path_.size();
        size_t number = 0;
        for (auto element : array) {
            json::value value;
            if (failed(element.get(value)) || !read_member(prefix, std::to_string(number++), value, builder))
                return false;
        }
        return true;
    }

    bool read_member(size_t prefix, std::string_view name, json::value& value, RowBuilder& builder) {
        if (has_wildcards_) wildcards_.enter(name);
        path_.resize(prefix);
        if (prefix > 0) name = path_.append(name);
        const bool is_read = read_value(name, value, builder, prefix > 0);
        if (has_wildcards_) wildcards_.leave();
        return is_read;
    }

    bool descend(std::string_view name, json::value& value, RowBuilder& builder, bool is_object) {
        if (MessageFilter* where = filter()) where->offer(name, "{}");
        path_ = std::string(name) + '.';
        json::object object;
        json::array array;
        return is_object ? !failed(value.get_object().get(object)) && read_object(object, builder)
                         : !failed(value.get_array().get(array)) && read_elements(array, builder);
    }

    // Whether a column's path or pattern goes on inside this value.
    bool leads_further(std::string_view name, bool is_object, const RowBuilder& builder) {
        return (is_object && continues_below(name, builder)) || (has_wildcards_ && wildcards_.continues_below());
    }

    bool read_value(std::string_view name, json::value& value, RowBuilder& builder, bool nested) {
        std::string_view text = trim(value.raw_json_token());
        if (text.empty() || std::string_view(",:]}").find(text.front()) != std::string_view::npos) return false;
        const bool is_object = text.front() == '{';
        const bool is_array = text.front() == '[';
        const bool has_parts = is_object || is_array;
        if (has_parts && leads_further(name, is_object, builder)) return descend(name, value, builder, is_object);

        RowBuilder::Slot slot = builder.find(name);
        if (nested) slot.match = RowBuilder::Match::nested;
        if (is_learning() && (!is_object || slot.index != RowBuilder::no_slot)) note_value(text, slot);
        // A pattern such as '{name}' leaves alone what the stream reads otherwise.
        const bool is_free = nested || (slot.index == RowBuilder::no_slot && !has_parts);
        const bool is_wildcard = has_wildcards_ && is_free && wildcards_.ends_here();
        const bool is_declared = is_wildcard || slot.index != RowBuilder::no_slot;
        if (!is_declared && is_array) return read_array(name, value, builder);
        if (!is_declared && !wants_undeclared(builder) && !StatedRevision::is_mark(name)) {
            builder.note_ignored(name);
            return true;
        }
        Spelling spelling = Spelling::bare;
        if (!read_text(value, text, spelling)) return false;
        if (spelling == Spelling::bare && text == "null" && (is_declared || !builder.spec()->keeps_others)) text = {};
        if (is_wildcard) wildcards_.take(text, builder);
        if (!is_declared) take_undeclared(builder, name, text, spelling);
        if (slot.index != RowBuilder::no_slot) take_declared(builder, slot, text);
        return true;
    }

    void take_declared(RowBuilder& builder, RowBuilder::Slot slot, std::string_view text) {
        builder.set(slot, text);
        const std::vector<size_t>& times = builder.time_slots();
        is_row_itself_ = is_row_itself_ || (times.empty() ? builder.gives_more(slot) : slot.index == times.front());
    }

    void note_value(std::string_view token, RowBuilder::Slot slot) {
        static constexpr Stops end_of_bare_value = plain_stops(",:{}[] ");
        const size_t quotes = token.size() > 1 && token.starts_with('"') ? 1 : 0;
        note_place({static_cast<size_t>(token.data() - padded_.data()) + quotes, token.size() - (2 * quotes), slot,
                    quotes > 0 ? &stops_in_quotes : &end_of_bare_value});
    }

    // `text` comes as the value's first token.
    static bool read_text(json::value& value, std::string_view& text, Spelling& spelling) {
        if (text.front() == '"') {
            spelling = Spelling::text;
            return !failed(value.get_string().get(text));
        }
        if (text.front() != '{' && text.front() != '[') return true;
        spelling = Spelling::json;
        const bool is_read = !failed(simdjson::to_json_string(value).get(text));
        text = trim(text);
        return is_read;
    }

    bool read_array(std::string_view name, json::value& value, RowBuilder& builder) {
        std::string_view text;
        if (failed(simdjson::to_json_string(value).get(text))) return false;
        text = trim(text);
        const bool is_list = name.find('.') == std::string_view::npos && trim(text.substr(1)).starts_with('{');
        if (is_list && text.size() > list_.size()) list_ = text;
        if (builder.spec()->keeps_others && (!in_list_ || text != "[]"))
            builder.keep_other(name, text, Spelling::json);
        else if (is_list ? is_row_itself_ : !in_list_)
            builder.note_ignored(name);
        return true;
    }

    // Is anything inside the object of this name wanted by its own name?
    bool continues_below(std::string_view name, const RowBuilder& builder) {
        const auto is_inside = [&](std::string_view path) {
            return path.size() > name.size() && path[name.size()] == '.' &&
                   same_name(path.substr(0, name.size()), name);
        };
        return (options().on_undeclared && name.size() < limits::key_bytes / 4) ||
               std::ranges::any_of(builder.sources(), is_inside) ||
               std::ranges::any_of(builder.aliases(), is_inside, &std::pair<std::string, size_t>::first) ||
               (filter() != nullptr && std::ranges::any_of(filter()->names(), is_inside, &Field::name));
    }

    static const char* settle_unit(json::object& object, const StreamSpec& stream) {
        std::string_view unit;
        std::string_view column;
        if (failed(object["_unit"].get(unit)) || failed(object["column"].get(column))) return not_valid;
        if (const auto place = stream.schema.find(column); place && is_valid_unit(unit))
            stream.units->settle(stream.schema.name_of(*place), std::string(unit));
        return nullptr;
    }

    // `decant send` sorts the rows of its files together, and each file is a delivery.
    const char* go_on_in_file(json::object& object) {
        constexpr size_t most_files = 1'000'000;
        uint64_t number = 0;
        if (failed(object["_file"].get(number))) return not_valid;
        if (files_.size() >= most_files) files_.clear();
        const auto [file, is_new] = files_.try_emplace(number);
        if (is_new) file->second = target().new_delivery();
        set_delivery(file->second);
        return nullptr;
    }

    void pass_on_reject(json::object& object) {
        std::string_view reason;
        std::string_view detail;
        std::string_view raw;
        const bool whole = !failed(object["_reject"].get(reason)) && !failed(object["detail"].get(detail)) &&
                           !failed(object["raw"].get(raw));
        const auto* known = std::ranges::find(reason_names, reason);
        const Reason code = whole && known != reason_names.end() ? static_cast<Reason>(known - reason_names.begin())
                                                                 : Reason::malformed;
        bool keeps_row = false;
        if (failed(object["keeps_row"].get(keeps_row))) keeps_row = false;
        std::string_view key;
        if (failed(object["key"].get(key)) || key.size() > 2 * limits::key_bytes) key = {};
        Time seen = min_time;
        if (failed(object["seen"].get(seen)) || seen < earliest_time || seen >= latest_time) seen = min_time;
        target().reject_line(options().stream, {code, std::string(detail), keeps_row, std::string(key), seen}, raw);
    }

    json::parser parser_;
    std::string padded_;
    std::string path_;
    std::string_view list_;       // The longest array of objects that the stream does not declare.
    bool is_row_itself_ = false;  // The object has a time of its own, so `list_` holds no rows.
    bool in_list_ = false;
    WildcardPaths wildcards_;
    bool has_wildcards_ = false;
    SenmlPack pack_;
    boost::unordered_flat_map<uint64_t, Delivery> files_;
    JsonFramer framer_{listener("")};
};

struct JsonStyle {
    static constexpr bool has_fixed_columns = false;
    static constexpr std::string_view integer_suffix{};
    static std::string header(const std::vector<std::string>& /*names*/) { return {}; }
    static std::string label(const std::string& name, size_t position) {
        std::string label = position == 0 ? "{" : ",";
        append_json_string(label, name);
        return label + ':';
    }
    static void start(std::string& out, const std::string& label, Time time, const EncodeOptions& options) {
        options.zone.append_time(out.append(label) += '"', time);
        out += '"';
    }
    static void key(std::string& out, const std::string& label, std::string_view part) { text(out += label, part); }
    static void text(std::string& out, std::string_view content) { append_json_string(out, content); }
    static void null(std::string& out, const std::string& label) { out.append(label) += "null"; }
    static void other(std::string& out, const std::string& label, const Other& field) {
        if (field.spelling == Spelling::text) return text(out += label, field.value);
        const std::string value = field.spelling == Spelling::json ? field.value : bare_in_json(field.value);
        out.append(label) += value.empty() ? "null" : value;
    }
    static void end(std::string& out, size_t /*fields_start*/, Time /*time*/) { out += "}\n"; }
};

constexpr std::array<std::string_view, 2> senml_keys{"n", "u"};

}  // namespace

extern const FormatSpec json_format{
    .id = Format::json,
    .name = "json",
    .content_type = "application/x-ndjson",
    .single_row_content_type = "application/json",
    .make_decoder = construct<Decoder, JsonDecoder>,
    .make_encoder = construct<Encoder, CellEncoder<JsonStyle>>,
    .is_json = true,
};

extern const FormatSpec senml_format{
    .id = Format::senml,
    .name = "senml",
    .make_decoder = construct<Decoder, JsonDecoder>,
    .is_json = true,
    .stateful_decoder = true,
    .key_names = senml_keys,
};

}  // namespace decant
