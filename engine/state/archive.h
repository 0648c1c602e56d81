// Writes state to a snapshot, or reads it back. One `persist` function for each type serves both ways:
//
//     void persist(Archive& archive) { archive(1, count_, 2, mean_, 4, recent_); }  // 3 was the sum.
//
// Each field has a tag, which is never used again once the field is gone. A field that the snapshot lacks keeps the
// value that it was constructed with, and a field that the reader lacks is ignored. So fields may be added and removed,
// and numbers widened, with no migration. Enums are stored as numbers: add to their end only.
#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <tuple>

#include "engine/base/result.h"
#include "engine/state/frame.h"

namespace decant {

uint32_t crc_of(std::string_view bytes);

class Archive {
public:
    // Of the encoding itself, in every snapshot's header.
    static constexpr uint32_t encoding = 2;

    // For writing.
    explicit Archive(const FrameId& id);
    // Appends the snapshot to `out`, and is empty again.
    void seal_into(std::string& out);

    // Has `read` take what it needs from the snapshot. Fails if that is damaged, does not fit, or was written for
    // another `id`; the code is `later_version` if a later Decant wrote it.
    static Status open(std::string_view snapshot, const FrameId& id, const std::function<void(Archive&)>& read);

    // About the bytes that the value takes in memory. It writes nothing, and is quick for tables of plain structs.
    template <class T>
    static size_t measure(const T& value) {
        Archive archive({});
        archive.mode_ = Mode::measure;
        archive(1, const_cast<T&>(value));
        return archive.measured_;
    }

    [[nodiscard]] bool reading() const { return mode_ == Mode::read; }
    // The frame that is being read or written. Its version tells what an older field means.
    [[nodiscard]] const StoredFrame& frame() const { return *frame_; }

    // Tags and fields in turn. A tag may be used again for further values, which are read back in the same order.
    template <class T, class... More>
    void operator()(int tag, T& field, More&&... more) {
        transfer(static_cast<Tag>(tag), field);
        if constexpr (sizeof...(more) > 0) {
            check(tag < std::get<0>(std::tie(more...)), "tags rise");
            (*this)(more...);
        }
    }
    // The fields of `whole`, with no record around them.
    void operator()(auto& whole) { whole.persist(*this); }
    // How many items follow. A count that is read is no more than the snapshot can hold.
    size_t count(int tag, size_t items);

    // Gives a part, such as an operator, a frame of its own. A reader finds it by its id, whatever parts have come or
    // gone around it. If the snapshot has no frame of that name left, the part starts afresh.
    void framed(const FrameId& id, const std::function<void()>& persist);

private:
    enum class Mode : uint8_t { write, read, measure };
    using Type = StoredField::Type;

    template <class T>
    static constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

    template <class T>
    void transfer(Tag tag, T& value) {
        if (std::is_trivially_copyable_v<T> && mode_ == Mode::measure) {
            measured_ += sizeof value;
        } else if constexpr (is_number<T>) {
            transfer_numbers(tag, std::span(&value, 1));
        } else if (mode_ == Mode::measure) {
            transfer_members(value);
        } else if (StoredField* record = field_at(tag, Type::record)) {
            StoredField* outer = std::exchange(record_, record);
            transfer_members(value);
            record_ = outer;
        }
    }
    void transfer(Tag tag, std::string& text);

    template <class T>
    void transfer_members(T& value) {
        if constexpr (requires { value.persist(*this); }) {
            value.persist(*this);
        } else if constexpr (requires { typename T::key_type; }) {
            transfer_sorted(value);
        } else if constexpr (std::ranges::contiguous_range<T>) {
            transfer_list(value);
        } else {
            // Pairs and tuples, tagged by position. Any other type needs a `persist`.
            Tag tag = 0;
            std::apply([&](auto&... members) { (transfer(++tag, members), ...); }, value);
        }
    }

    // Every container is a record of a count (tag 1) and its items (tag 2).
    template <class List, class Item = List::value_type>
    void transfer_list(List& items) {
        const size_t size = count(1, items.size());
        if constexpr (requires { items.resize(size); }) items.resize(size);
        require(size == items.size());
        if (std::is_trivially_copyable_v<Item> && mode_ == Mode::measure)
            measured_ += size * sizeof(Item);
        else if constexpr (is_number<Item>)
            transfer_numbers(2, std::span<Item>(items.data(), size));
        else
            for (Item& item : items) transfer(2, item);
    }

    template <class Sorted, class Key = Sorted::key_type>
    void transfer_sorted(Sorted& items) {
        const size_t size = count(1, items.size());
        if (reading()) items.clear();
        auto next = items.begin();
        for (size_t i = 0; i < size; ++i) {
            if constexpr (requires { typename Sorted::mapped_type; }) {
                Key key = reading() ? Key() : next->first;
                typename Sorted::mapped_type fresh{};
                auto item = std::tie(key, reading() ? fresh : (next++)->second);
                transfer(2, item);
                if (reading()) items.emplace(std::move(key), std::move(fresh));
            } else {
                Key key = reading() ? Key() : *next++;
                transfer(2, key);
                if (reading()) items.insert(std::move(key));
            }
        }
    }

    template <class T>
    void transfer_numbers(Tag tag, std::span<T> numbers) {
        constexpr Type real = sizeof(T) == sizeof(float) ? Type::float32 : Type::float64;
        StoredField* column = field_at(tag, std::is_floating_point_v<T> ? real : Type::integer);
        if (column == nullptr) return;
        if (!reading()) return column->put(numbers);
        for (T& number : numbers) {
            if constexpr (std::is_floating_point_v<T>) {
                number = static_cast<T>(column->next_real());
            } else {
                const uint64_t stored = column->next_integer();
                number = static_cast<T>(stored);
                require(static_cast<uint64_t>(number) == stored);
            }
        }
    }

    // Null if the snapshot that is being read lacks the field.
    StoredField* field_at(Tag tag, Type type) {
        StoredField* field = record_->find(tag);
        return field != nullptr && field->type() == type ? field : missing_field(tag, type);
    }
    StoredField* missing_field(Tag tag, Type type);
    // Ends the reading, and fails `open`, unless the snapshot fits.
    static void require(bool fits);
    void read_frame(StoredFrame& frame, const FrameId& id, const std::function<void()>& persist);

    Mode mode_ = Mode::write;
    std::unique_ptr<StoredFrame> root_;
    StoredFrame* frame_;
    StoredField* record_;
    size_t measured_ = 0;
    size_t items_left_ = 0;                  // That counts may still claim: each item takes a byte at least.
    std::vector<std::string_view> unfound_;  // The parts of this frame that the snapshot lacks.
};

// `fields` are tags and fields in turn, or one object whose own fields become those of the snapshot.
std::string snapshot_of(const FrameId& id, auto&&... fields) {
    Archive archive(id);  // NOLINT(misc-const-correctness): it misses the call with a pack.
    archive(fields...);
    std::string snapshot;
    archive.seal_into(snapshot);
    return snapshot;
}

Status restore_from(std::string_view snapshot, const FrameId& id, auto&&... fields) {
    return Archive::open(snapshot, id, [&](Archive& archive) { archive(fields...); });
}

// Of numbers, names and lists of them, as they were bound. Never of text that is shown, whose wording may change.
template <class... Arguments>
uint32_t fingerprint_of(Arguments... arguments) {
    std::tuple all(std::move(arguments)...);
    Archive archive({});  // NOLINT(misc-const-correctness): it misses the call in a template.
    archive(1, all);
    std::string bytes;
    archive.frame().encode(bytes);
    return crc_of(bytes);
}

}  // namespace decant
