// JSON and SenML: each object is a row. Scalars are taken as text, so a time keeps every digit and NaN is only a
// missing value.
#include <simdjson.h>

#include "engine/base/text.h"
#include "engine/format/decoder.h"
#include "engine/format/json_frames.h"
#include "engine/format/senml.h"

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

    void decode(std::string_view line) override {
        const std::string_view text = trim(line);
        const size_t start = text.starts_with('{') ? 0 : json_after_topic(text);
        const bool is_one_object = frames_.is_idle() && text[start] == '{' && text.ends_with('}');
        if (!is_one_object) return frames_.scan(line, true);
        const char* fault = take_object(text.substr(start), trim(text.substr(0, start)));
        if (fault == nullptr) return;
        // It may be the start of a longer one, or several. But a bad line must cost no more than itself.
        if (start == 0 && (std::ranges::count(text, '{') > 1 || std::string_view(fault) == more_follows))
            frames_.scan(line, true);
        else
            reject(options().stream, {Reason::malformed, fault}, line);
    }

    bool take_long(std::string_view start) override {
        if (!frames_.in_array() && !trim(without_byte_order_mark(start)).starts_with('[')) return false;
        frames_.scan(without_byte_order_mark(start), false);
        return true;
    }

    void end_of_input() override { frames_.finish(); }

    // Gives the fault, if it is no JSON.
    const char* take_object(std::string_view text, std::string_view topic = {}) {
        Inlet* inlet = inlet_for(options().stream, text);
        if (inlet == nullptr) return nullptr;
        json::document document;
        json::object object;
        if (!open(text, document, object)) return not_valid;
        if (options().relayed && text.starts_with(R"({"_reject")")) {
            pass_on_reject(object);
            return nullptr;
        }
        if (options().format == Format::senml) return take_senml(object, *inlet, text);
        inlet->start_row();
        if (!topic.empty()) set(*inlet, "topic", topic);
        path_.clear();
        list_ = {};
        is_reading_ = false;
        if (!read_object(object, *inlet)) return not_valid;
        if (!failed(document.current_location().error())) return more_follows;
        if (!list_.empty() && !is_reading_ && !in_list_)
            take_list();
        else if (auto problem = finish_row(*inlet))
            reject(options().stream, std::move(*problem), text);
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
        JsonFrames(listener(outer.substr(0, outer.size() - 1))).scan(list, true);
        in_list_ = false;
    }

    // `outer` is the start of an object, whose members each one gets before its own.
    JsonFrames::Listener listener(const std::string& outer) {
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

    const char* take_senml(json::object& object, Inlet& inlet, std::string_view raw) {
        SenmlPack::Record record;
        for (auto field : object) {
            std::string_view label;
            json::value value;
            if (failed(field.unescaped_key().get(label)) || failed(field.value().get(value))) return not_valid;
            std::string_view text = trim(value.raw_json_token());
            if (text.starts_with('"') && failed(value.get_string().get(text))) return not_valid;
            record[std::string(label)] = text;
        }
        const std::string own_name = record["n"];
        const auto resolved = pack_.resolve(std::move(record), context().arrival);
        if (!resolved) reject(options().stream, {Reason::malformed, resolved.error().message}, raw);
        if (!resolved || resolved->empty()) return nullptr;
        fill_row(*resolved, own_name, inlet);
        if (auto problem = finish_row(inlet)) reject(options().stream, std::move(*problem), raw);
        return nullptr;
    }

    // A field may have the record's own name, and any column the long form of a label.
    void fill_row(const SenmlPack::Record& record, const std::string& own_name, Inlet& inlet) {
        static const std::map<std::string, std::string> long_forms{{"n", "name"}, {"u", "unit"}, {"v", "value"}};
        inlet.start_row();
        context().timestamp = {};
        context().timestamp_unit = second;
        context().timestamp_optional = true;
        const Inlet::Slot named = inlet.find(own_name);
        const bool has_own_column = named.index != Inlet::no_slot && !inlet.gives_key(named) &&
                                    !record.contains(lower(own_name)) &&
                                    std::ranges::count(inlet.time_slots(), named.index) == 0;
        for (const auto& [label, text] : record) {
            const auto long_form = long_forms.find(label);
            const bool is_long = long_form != long_forms.end() && inlet.find(long_form->second).index != Inlet::no_slot;
            if (label == "t") context().timestamp = text;
            if (has_own_column && label.starts_with('v')) inlet.set(named, text);
            if (label != "bn" || inlet.find(label).index != Inlet::no_slot)
                set(inlet, is_long ? long_form->second : label, text);
        }
    }

    void set(Inlet& inlet, std::string_view name, std::string_view text) {
        if (const Inlet::Slot slot = inlet.find(name); slot.index != Inlet::no_slot)
            inlet.set(slot, text);
        else
            ignore(inlet, name, text);
    }

    static constexpr const char* not_valid = "the JSON is not valid";
    static constexpr const char* more_follows = "there is more after the JSON object";

    static bool failed(simdjson::error_code code) { return code != simdjson::SUCCESS; }

    // The depth is bounded by the paths that the stream declares.
    bool read_object(json::object& object, Inlet& inlet) {
        const size_t prefix = path_.size();
        for (auto field : object) {
            std::string_view name;
            json::value value;
            if (failed(field.unescaped_key().get(name)) || failed(field.value().get(value))) return false;
            path_.resize(prefix);
            if (prefix > 0) name = path_.append(name);
            if (!read_value(name, value, inlet, prefix > 0)) return false;
        }
        return true;
    }

    bool read_value(std::string_view name, json::value& value, Inlet& inlet, bool nested) {
        std::string_view text = trim(value.raw_json_token());
        if (text.empty() || std::string_view(",:]}").find(text.front()) != std::string_view::npos) return false;
        const bool is_surveyed = options().on_undeclared && name.size() < limits::key_bytes / 4;
        if (text.front() == '{' && (is_surveyed || leads_to_source(name, inlet))) {
            json::object object;
            path_ = std::string(name) + '.';
            return !failed(value.get_object().get(object)) && read_object(object, inlet);
        }
        Inlet::Slot slot = inlet.find(name);
        if (slot.index == Inlet::no_slot && text.front() == '[') return read_array(name, value, inlet);
        if (slot.index == Inlet::no_slot && !options().on_undeclared) {
            inlet.note_ignored(name);
            return true;
        }
        if (text.front() == '"') {
            if (failed(value.get_string().get(text))) return false;
        } else if (text.front() == '{' || text.front() == '[') {
            if (failed(simdjson::to_json_string(value).get(text))) return false;
        } else if (text == "null") {
            text = {};
        }
        if (nested) slot.match = Inlet::Match::nested;
        if (slot.index == Inlet::no_slot)
            ignore(inlet, name, text);
        else
            inlet.set(slot, text);
        const std::vector<size_t>& times = inlet.time_slots();
        is_reading_ = is_reading_ || (slot.index != Inlet::no_slot &&
                                      (times.empty() ? inlet.gives_more(slot) : slot.index == times.front()));
        return true;
    }

    bool read_array(std::string_view name, json::value& value, Inlet& inlet) {
        std::string_view text;
        if (failed(simdjson::to_json_string(value).get(text))) return false;
        text = trim(text);
        const bool is_list = name.find('.') == std::string_view::npos && trim(text.substr(1)).starts_with('{');
        if (is_list && text.size() > list_.size()) list_ = text;
        if (is_list ? is_reading_ : !in_list_) inlet.note_ignored(name);
        return true;
    }

    static bool leads_to_source(std::string_view name, const Inlet& inlet) {
        return std::ranges::any_of(inlet.sources(), [&](std::string_view source) {
            return source.size() > name.size() && source[name.size()] == '.' &&
                   same_name(source.substr(0, name.size()), name);
        });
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
        target().reject_line(options().stream, {code, std::string(detail)}, raw);
    }

    json::parser parser_;
    std::string padded_;
    std::string path_;
    std::string_view list_;  // The longest array of objects that the stream does not declare.
    bool is_reading_ = false;
    bool in_list_ = false;
    SenmlPack pack_;
    JsonFrames frames_{listener("")};
};

}  // namespace

std::unique_ptr<Decoder> make_json_decoder(DecodeOptions options, DecodeTarget& target) {
    return std::make_unique<JsonDecoder>(std::move(options), target);
}

}  // namespace decant
