// Resolves the records of a SenML pack, as section 4.6 of RFC 8428 says.
#pragma once

#include <algorithm>
#include <fmt/format.h>
#include <map>

#include "engine/base/result.h"
#include "engine/base/text.h"
#include "engine/data/time.h"
#include "engine/data/value.h"
#include "engine/ingest/scalars.h"

namespace decant {

class SenmlPack {
public:
    using Record = std::map<std::string, std::string, std::less<>>;

    // Applies the bases to a record's name, unit, value, sum and time (in seconds), and adds `bn`. A relative time is
    // left out if there is no `now`. The result is empty for a record that only sets bases.
    Result<Record> resolve(Record record, Time now) {
        constexpr double newest_version = 10;
        constexpr double first_absolute_time = 1U << 28U;
        DECANT_TRY(take_bases(record));
        const auto number_in = [](const Record& its, const char* label) {
            return its.contains(label) ? parse_plain_real(its.at(label)) : 0;
        };
        if (number_in(bases_, "bver") > newest_version)
            return Error{"malformed", "the SenML pack is of a later version than 10"};
        const auto has = [&](const char* label) { return record.contains(label); };
        const bool is_only_bases = !record.empty() && std::ranges::all_of(record, [](const auto& field) {
            return field.first.starts_with('b');
        });
        if (is_only_bases && !has("bv") && !has("bs")) return Record();
        // Section 4.5.4: beside its base, a value or a sum that is left out is zero.
        constexpr std::array values{"v", "vs", "vb", "vd", "s"};
        if (bases_.contains("bv") && std::ranges::none_of(values, has)) record["v"] = "0";
        if (bases_.contains("bs")) record.try_emplace("s", "0");
        if (std::ranges::none_of(values, has))
            return Error{"malformed", "the SenML record has no value: it needs v, vs, vb, vd or s"};

        // To the microsecond, since a double has no more digits for such a time.
        double time = number_in(bases_, "bt") + number_in(record, "t");
        if (time < first_absolute_time) time = now == min_time ? null_real : time + to_seconds(now);
        for (const auto& [label, base] : {std::pair("v", "bv"), std::pair("s", "bs")})
            if (record.contains(label) && bases_.contains(base) && !is_null(number_in(record, label)))
                record[label] = number_text(number_in(record, label) + number_in(bases_, base));
        for (const char* label : {"bt", "bv", "bs", "bu", "bver", "t"}) record.erase(label);
        if (!is_null(time)) record["t"] = fmt::format("{:.6f}", time);
        if (bases_.contains("bu")) record.try_emplace("u", bases_["bu"]);
        record["n"].insert(0, record["bn"] = bases_["bn"]);
        return record;
    }

    [[nodiscard]] size_t held_bytes() const {
        size_t bytes = 0;
        for (const auto& [label, text] : bases_) bytes += text.capacity();
        return bytes;
    }

private:
    Status take_bases(const Record& record) {
        for (const auto& [label, text] : record) {
            if (label.ends_with('_'))
                return Error{"malformed", "the SenML label " + quote(label) + " must be understood, and is not known"};
            const bool is_number = label == "bt" || label == "bv" || label == "bs" || label == "bver" || label == "t";
            if (is_number && !std::isfinite(parse_plain_real(text)))
                return Error{"malformed", "the SenML label " + label + " is no number"};
            if (label == "bn" || label == "bu" || (is_number && label != "t")) bases_[label] = text;
        }
        return Ok{};
    }

    Record bases_;
};

}  // namespace decant
