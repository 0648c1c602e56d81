// Cuts objects out of JSON that is not one to a line: in arrays, spread over lines, or side by side.
#pragma once

#include <fmt/format.h>
#include <functional>
#include <string>
#include <utility>

#include "engine/base/buffers.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {

// Where the object starts in a line such as `mosquitto_sub -v` prints; else 0.
inline size_t json_after_topic(std::string_view line) {
    const size_t start = line.find(" {\"");
    const bool has_topic =
        start != std::string_view::npos && start > 0 && line.ends_with('}') && line.find_first_of("{[\",;=") > start;
    return has_topic ? start + 1 : 0;
}

class JsonFramer {
public:
    struct Listener {
        std::function<void(std::string_view object)> take;
        std::function<void(const std::string& why, std::string_view text)> refuse;
        std::function<void()> start_array;
    };

    explicit JsonFramer(Listener listener) : listener_(std::move(listener)) {}

    void scan(std::string_view text, bool ends_line) {
        const bool is_record =
            !std::exchange(in_line_, !ends_line) && text.starts_with('{') && trim(text).ends_with('}');
        for (size_t place = 0; place < text.size();) {
            if (open_.empty()) {
                place += skip_between(text.substr(place));
            } else if (!extend(text[place], is_record && place == 0)) {
                refuse_object("the JSON object is never closed");
            } else {
                ++place;
                if (!open_.empty()) continue;
                if (is_too_long_)
                    refuse_object(fmt::format("the JSON object is longer than {} bytes", limits::line_bytes));
                else
                    listener_.take(std::exchange(object_, {}));
            }
        }
        if (ends_line && in_string_) refuse_object("a JSON string is never closed");
        if (ends_line && !open_.empty()) extend(' ', false);
    }

    void finish() {
        if (!open_.empty()) refuse_object("the JSON object is never closed");
        in_array_ = in_line_ = false;
    }

    [[nodiscard]] bool is_idle() const { return open_.empty() && !in_array_ && !in_line_; }
    [[nodiscard]] bool in_object() const { return !open_.empty(); }
    [[nodiscard]] size_t held_bytes() const { return bytes_taken_by(object_); }
    [[nodiscard]] bool in_array() const { return in_array_; }

private:
    // Adds a character to the open object. False if it cannot belong there.
    bool extend(char c, bool starts_record) {
        if (in_string_) {
            in_string_ = c != '"' || is_escaped_;
            is_escaped_ = c == '\\' && !is_escaped_;
        } else if (!is_blank(c)) {
            // An object that was cut short must not swallow the next.
            const bool may_open = open_.empty() || (last_ == ':' && !starts_record) || last_ == '[' ||
                                  (last_ == ',' && open_.back() == '[');
            if ((c == '{' && !may_open) || open_.size() > limits::key_bytes) return false;
            if (c == '{' || c == '[') open_ += c;
            if (c == '}' || c == ']') open_.pop_back();
            in_string_ = c == '"';
            last_ = c;
        }
        is_too_long_ = is_too_long_ || object_.size() >= limits::line_bytes;
        if (!is_too_long_ && (in_string_ || !is_blank(c) || !object_.ends_with(' '))) object_ += c;
        return true;
    }

    // Consumes text outside any object, and returns how many bytes.
    size_t skip_between(std::string_view text) {
        const char c = text.front();
        if (c == '{') {
            extend(c, false);
        } else if (c == (in_array_ ? ']' : '[')) {
            in_array_ = !in_array_;
            if (in_array_) listener_.start_array();
        } else if (!is_blank(c) && c != ',') {
            const std::string_view stray = text.substr(0, in_array_ ? text.find('{') : std::string_view::npos);
            listener_.refuse("expected a JSON object, or an array of them", stray);
            return stray.size();
        }
        return 1;
    }

    void refuse_object(const std::string& why) {
        listener_.refuse(why, object_);
        free_buffer(object_);
        open_.clear();
        in_string_ = is_escaped_ = is_too_long_ = false;
    }

    Listener listener_;
    std::string object_;
    std::string open_;  // The brackets of `object_` that are not yet closed.
    char last_ = 0;     // The last character outside strings that was not blank.
    bool in_string_ = false;
    bool is_escaped_ = false;
    bool is_too_long_ = false;
    bool in_array_ = false;
    bool in_line_ = false;
};

}  // namespace decant
