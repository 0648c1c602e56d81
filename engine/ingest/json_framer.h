// Cuts objects out of JSON that is not one to a line: in arrays, spread over lines, or side by side.
#pragma once

#include <functional>
#include <string>

namespace decant {

// Where the object starts in a line such as `mosquitto_sub -v` prints; else 0.
size_t json_after_topic(std::string_view line);

class JsonFramer {
public:
    struct Listener {
        std::function<void(std::string_view object)> take;
        std::function<void(const std::string& why, std::string_view text)> refuse;
        std::function<void()> start_array;
    };

    explicit JsonFramer(Listener listener) : listener_(std::move(listener)) {}

    void scan(std::string_view text, bool ends_line);
    void finish();
    [[nodiscard]] bool is_idle() const { return open_.empty() && !in_array_ && !in_line_; }
    [[nodiscard]] bool in_object() const { return !open_.empty(); }
    [[nodiscard]] bool in_array() const { return in_array_; }

private:
    // Adds a character to the open object. False if it cannot belong there.
    bool extend(char c, bool starts_record);
    // Consumes text outside any object, and returns how many bytes.
    size_t skip_between(std::string_view text);
    void refuse_object(const std::string& why);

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
