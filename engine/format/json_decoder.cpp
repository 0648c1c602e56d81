// JSON lines: one object on each. Scalars are taken as text, so a time keeps every digit and NaN is only a missing
// value.
#include <simdjson.h>

#include "engine/base/text.h"
#include "engine/format/decoder.h"

namespace decant {
namespace {

namespace json = simdjson::ondemand;

class JsonDecoder final : public Decoder {
public:
    using Decoder::Decoder;

private:
    [[nodiscard]] bool is_whole(std::string_view line) const override { return line.ends_with('}'); }

    void decode(std::string_view line) override {
        Inlet* inlet = inlet_for(options().stream, line);
        if (inlet == nullptr) return;
        const std::string_view text = trim(line);
        padded_.clear();
        append_as_utf8(padded_, text);
        const size_t length = padded_.size();
        padded_.append(simdjson::SIMDJSON_PADDING, ' ');

        json::document document;
        json::object object;
        const auto malformed = [&](const char* why) { reject(options().stream, {Reason::malformed, why}, line); };
        if (!text.starts_with('{') || !text.ends_with('}')) return malformed("expected one JSON object on the line");
        if (failed(parser_.iterate(padded_.data(), length, padded_.size()).get(document)) ||
            failed(document.get_object().get(object)))
            return malformed("the JSON is not valid");
        if (options().relayed && text.starts_with(R"({"_reject")")) return pass_on_reject(object);

        inlet->start_row();
        path_.clear();
        if (!read_object(object, *inlet)) return malformed("the JSON is not valid");
        if (!failed(document.current_location().error())) return malformed("there is more after the JSON object");
        if (auto problem = finish_row(*inlet)) reject(options().stream, std::move(*problem), line);
    }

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
        if (text.front() == '{' && leads_to_source(name, inlet)) {
            json::object object;
            path_ = std::string(name) + '.';
            return !failed(value.get_object().get(object)) && read_object(object, inlet);
        }
        Inlet::Slot slot = inlet.find(name);
        if (slot.index == Inlet::no_slot) {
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
        inlet.set(slot, text);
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
};

}  // namespace

std::unique_ptr<Decoder> make_json_decoder(DecodeOptions options, DecodeTarget& target) {
    return std::make_unique<JsonDecoder>(std::move(options), target);
}

}  // namespace decant
