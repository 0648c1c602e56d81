// What KEEP OTHERS keeps of a message. It travels in two columns of text, spelled as in line protocol: the tags as a
// key, and the fields as a field. Formats that can name their columns row by row spell them out again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace decant {

enum class Spelling : uint8_t {
    tag,
    text,
    bare,  // A number, a boolean or null.
    json,  // An object or an array.
};

class Others {
public:
    void clear() {
        tags_.clear();
        fields_.clear();
    }
    void add(std::string_view name, std::string_view value, Spelling spelling);
    void drop_fields(bool (*has_name)(std::string_view));

    // The tags, sorted by name, so that the order in a message cannot make two sensors of one.
    std::string_view tags();
    [[nodiscard]] std::string_view fields() const { return fields_; }

private:
    std::vector<std::string> tags_;
    std::string joined_tags_;
    std::string fields_;
};

struct Other {
    std::string name;
    std::string value;
    Spelling spelling;  // `text` if the value is not valid as it was marked.
};
// Parses the column of tags or that of fields. Any text is accepted.
std::vector<Other> read_others(std::string_view column);

// The JSON spelling of a `bare` value. Empty for null.
std::string bare_in_json(std::string_view value);

}  // namespace decant
