// `revision` and `withdrawn`, by which another daemon says that a row replaces an earlier one. Foreign data may have a
// `revision` of its own, so they count only where a row has both, spelled as Decant writes them.
#pragma once

#include <cmath>
#include <optional>

#include "engine/base/text.h"
#include "engine/ingest/scalars.h"

namespace decant {

class StatedRevision {
public:
    static constexpr std::string_view revision_name = "revision";
    static constexpr std::string_view withdrawn_name = "withdrawn";

    static bool is_mark(std::string_view name) { return name == revision_name || name == withdrawn_name; }

    // False if it is no mark.
    bool offer(std::string_view name, std::string_view text) {
        if (!is_mark(name)) return false;
        const bool is_empty = text.empty() || text == "null";
        if (name == revision_name) {
            has_revision_ = true;
            number_ = is_empty ? 0 : parse_real(text, Comma::decimal).value_or(-1);
        } else {
            has_withdrawn_ = true;
            is_withdrawn_ = same_name(text, "true");
            is_boolean_ = is_empty || is_withdrawn_ || same_name(text, "false");
        }
        return true;
    }

    [[nodiscard]] bool has_revision() const { return has_revision_; }
    [[nodiscard]] bool has_withdrawn() const { return has_withdrawn_; }
    // As `Batch::revisions` has it. Nothing if they are the sender's own data.
    [[nodiscard]] std::optional<int64_t> revision() const {
        constexpr double largest = 1e15;
        const bool is_count =
            number_ >= (is_withdrawn_ ? 1 : 0) && number_ <= largest && number_ == std::floor(number_);
        if (!has_revision_ || !is_boolean_ || !is_count) return std::nullopt;
        return static_cast<int64_t>(is_withdrawn_ ? -number_ : number_);
    }

private:
    double number_ = 0;
    bool has_revision_ = false;
    bool has_withdrawn_ = false;
    bool is_withdrawn_ = false;
    bool is_boolean_ = false;
};

}  // namespace decant
