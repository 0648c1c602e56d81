// The types of values, and how each is null.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "engine/state/archive.h"

namespace decant {

// Stored: add to the end only.
enum class Type : uint8_t { real, integer, boolean, text, time };

std::string type_name(Type type);
constexpr bool is_numeric(Type type) {
    return type == Type::real || type == Type::integer;
}

// Integers, booleans and times are all stored as int64.
constexpr int64_t null_int = std::numeric_limits<int64_t>::min();
// A reading that was sent as null, or was unusable.
constexpr double null_real = std::numeric_limits<double>::quiet_NaN();
// A field that the message did not have at all. It is null too, but nobody promised it.
constexpr uint64_t absent_bits = 0x7FF8'0000'0000'AB5E;
constexpr double absent_real = std::bit_cast<double>(absent_bits);

inline bool is_null(double value) {
    return std::isnan(value);
}
constexpr bool is_null(int64_t value) {
    return value == null_int;
}
constexpr bool is_null(std::string_view value) {
    return value.data() == nullptr;
}
constexpr bool is_absent(double value) {
    return std::bit_cast<uint64_t>(value) == absent_bits;
}

// One value outside a batch: a constant, or a cell of a table. Its type says which member counts.
struct Value {
    double real = null_real;
    int64_t integer = null_int;
    std::string text{};
    bool has_text = false;

    static Value of_text(std::string_view content) { return {.text = std::string(content), .has_text = true}; }
    [[nodiscard]] std::string_view text_view() const { return has_text ? std::string_view(text) : std::string_view(); }
    void persist(Archive& archive) { archive(1, real, 2, integer, 3, text, 4, has_text); }
};

// The shortest text that reads back as the same number.
void append_number(std::string& out, double number);
void append_number(std::string& out, int64_t number);
std::string number_text(double number);

constexpr double squared(double x) {
    return x * x;
}

}  // namespace decant
