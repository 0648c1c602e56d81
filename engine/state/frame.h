// A snapshot in memory: frames of tagged fields, and their bytes. See docs/internals/stored-formats.md.
#pragma once

#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <memory>
#include <protozero/varint.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace decant {

// The number of a field within its record, from 1 to `highest_tag`.
using Tag = uint8_t;
constexpr Tag highest_tag = 127;

// A record of further fields, or a column: all the values that were stored under one tag, in order. So a table of
// 100,000 sensors has its tags once, and a reader can ignore a column, or miss one, without losing its place.
class StoredField {
public:
    // Stored: add to the end only.
    enum class Type : uint8_t { record, integer, float32, float64, text };

    explicit StoredField(Type type = Type::record) : type_(type) {}

    [[nodiscard]] Type type() const { return type_; }
    // Null if this record has no such field.
    [[nodiscard]] StoredField* find(Tag tag) const { return tag < fields_.size() ? fields_[tag].get() : nullptr; }
    StoredField& add(Tag tag, Type type);

    // An integer of any width is stored as its difference from the one before, which keeps times and ids short.
    template <class T>
    void put(std::span<T> numbers) {
        char* end = make_room(numbers.size() * protozero::max_varint_length);
        uint64_t last = last_;  // NOLINT(misc-const-correctness): only integers change it.
        for (const T number : numbers) {
            if constexpr (std::is_floating_point_v<T>) {
                boost::endian::endian_store<T, sizeof(T), boost::endian::order::little>(
                    reinterpret_cast<unsigned char*>(std::exchange(end, end + sizeof(T))), number);
            } else {
                const auto bits = static_cast<uint64_t>(number);
                const auto step = static_cast<int64_t>(bits - std::exchange(last, bits));
                end += protozero::write_varint(end, protozero::encode_zigzag64(step));
            }
        }
        last_ = last;
        size_ = static_cast<size_t>(end - written_.get());
    }
    void put(std::string_view text);

    // The readers throw protozero::exception if the column has no more values, or values of another kind.
    uint64_t next_integer();
    double next_real();
    std::string_view next_text();
    // False if a column below was read in part: its writer and its reader disagree.
    [[nodiscard]] bool is_read_whole() const;

    // Visits the pieces of its bytes.
    void encode(const auto& emit) const;
    // Keeps the memory of the columns, for the next record of a log.
    void clear();
    // The fields of a record, from the front of `bytes`, which must outlive it. Throws like the readers.
    void decode(std::string_view& bytes, size_t depth = 0);

private:
    char* make_room(size_t bytes) {
        if (size_ + bytes > capacity_) [[unlikely]]
            grow(size_ + bytes);
        return written_.get() + size_;
    }
    void grow(size_t bytes);
    [[nodiscard]] bool is_empty() const;

    Type type_;
    bool was_read_ = false;
    uint64_t last_ = 0;
    std::unique_ptr<char[]> written_;  // NOLINT(modernize-avoid-c-arrays): a vector would touch unused pages.
    size_t size_ = 0;
    size_t capacity_ = 0;
    std::string_view unread_;
    std::vector<std::unique_ptr<StoredField>> fields_;  // By tag.
};

// What a frame holds the state of.
struct FrameId {
    std::string_view name;  // Stored, so it never changes.
    // Raised when a field changes its meaning, or the fingerprint its makeup. Adding or removing a field needs neither.
    uint32_t version = 1;
    uint32_t fingerprint = 0;  // Of the bound arguments that give the state its meaning.
};

// The state of one operator, aggregate or file, with the frames of its parts.
struct StoredFrame {
    std::string name;
    uint32_t version = 1;
    uint32_t fingerprint = 0;
    StoredField fields{};
    std::vector<StoredFrame> frames{};
    bool is_claimed = false;  // A reader has taken it.

    // Appends all but its name.
    void encode(std::string& out) const;
    // `bytes` must outlive it. Throws protozero::exception if they are no frame.
    void decode(std::string_view bytes, size_t depth = 0);
};

}  // namespace decant
