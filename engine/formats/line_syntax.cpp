#include "engine/formats/line_syntax.h"

#include <algorithm>

#include "engine/base/text.h"

namespace decant {
namespace {

class PointScanner {
public:
    // InfluxDB 1 and 2 take a separator after any backslash as escaped. Decant and InfluxDB 3 read backslashes in
    // pairs.
    explicit PointScanner(std::string_view text, bool pairs_backslashes = true)
        : rest_(text), pairs_backslashes_(pairs_backslashes) {}

    PointShape from_start() {
        if (rest_.starts_with('#') || !skip_name(", ")) return {};
        while (skip(',')) {
            if (!skip_name(", =") || !skip('=')) return {};
            skip_name(", ");
        }
        shape_.has_wide_gap = rest_.starts_with("  ");
        while (skip(' ')) continue;
        return skip_field() ? after_field() : shape_;
    }

    PointShape from_inside_string() { return skip_string() ? after_field() : shape_; }

private:
    PointShape after_field() {
        while (skip(','))
            if (!skip_field()) return shape_;
        if (!rest_.empty() && !is_blank(rest_.front())) return {};
        shape_.timestamp = trim(rest_);
        const std::string_view digits = shape_.timestamp.substr(shape_.timestamp.starts_with('-') ? 1 : 0);
        if (shape_.timestamp != "-" && std::ranges::all_of(digits, is_digit)) shape_.end = PointShape::End::whole;
        return shape_;
    }

    bool skip_field() {
        if (!skip_name(", =") || !skip('=')) return false;
        if (skip('"')) return skip_string();
        const size_t length = std::min(rest_.find_first_of(", \"\\"), rest_.size());
        rest_.remove_prefix(length);
        return length > 0;
    }

    bool skip_string() {
        for (size_t i = 0; i < rest_.size(); i += rest_[i] == '\\' ? 2U : 1U) {
            if (rest_[i] != '"') continue;
            rest_.remove_prefix(i + 1);
            return true;
        }
        shape_.end = PointShape::End::in_string;
        return false;
    }

    // False if the name is empty.
    bool skip_name(std::string_view separators) {
        size_t length = 0;
        for (bool is_escaped = false; length < rest_.size(); ++length) {
            if (!is_escaped && std::ranges::count(separators, rest_[length]) > 0) break;
            is_escaped = rest_[length] == '\\' && !(is_escaped && pairs_backslashes_);
        }
        rest_.remove_prefix(length);
        return length > 0;
    }

    bool skip(char c) {
        if (!rest_.starts_with(c)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string_view rest_;
    bool pairs_backslashes_;
    PointShape shape_;
};

size_t end_of_line(std::string_view lines, size_t start) {
    return std::min(lines.find('\n', start), lines.size() - 1) + 1;
}

}  // namespace

PointShape shape_of_point(std::string_view text) {
    const PointShape shape = PointScanner(trim(text)).from_start();
    if (shape.end != PointShape::End::malformed || text.find(R"(\\)") == std::string_view::npos) return shape;
    return PointScanner(trim(text), false).from_start();
}

PointShape shape_of_continuation(std::string_view line) {
    return PointScanner(line).from_inside_string();
}

size_t length_of_point(std::string_view lines) {
    using enum PointShape::End;
    const std::string_view first = lines.substr(0, end_of_line(lines, 0));
    const bool may_be_open = first.find('"') != std::string_view::npos && !first.starts_with("{\"");
    if (!may_be_open || shape_of_point(first).end != in_string) return first.size();
    for (size_t start = first.size(); start < lines.size();) {
        const size_t end = end_of_line(lines, start);
        const PointShape::End outcome = shape_of_continuation(lines.substr(start, end - start)).end;
        if (outcome == whole) return end;
        if (outcome == malformed) break;
        start = end;
    }
    return first.size();
}

}  // namespace decant
