// Reads the positional bytes of release 0.1.0 by a description of their layout, and writes them as tagged fields.
// The members of a record get the tags 1, 2, 3 and so on, in the order in which that release stored them.
#pragma once

#include <cstring>
#include <stdexcept>

#include "engine/state/archive.h"

namespace decant::v1 {

struct Cursor {
    std::string_view bytes;
    Archive& out;
    const StoredFrame* outline;  // The frames that today's code writes here, which say what parts follow.
    size_t at = 0;

    // Throws std::out_of_range past the end.
    std::string_view take(size_t count) {
        if (count > bytes.size() - at) throw std::out_of_range("cut short");
        return bytes.substr(std::exchange(at, at + count), count);
    }
    template <class T>
    T number() {
        T value{};
        take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }
    std::string text() { return std::string(take(number<uint64_t>())); }

    // What `fill` writes becomes the fields of a record.
    void nest(int tag, const std::function<void()>& fill) const {
        struct Record {
            const std::function<void()>& fill;
            void persist(Archive& /*archive*/) const { fill(); }
        } record{fill};
        out(tag, record);
    }
};

struct Layout {
    std::function<void(Cursor&, int tag)> copy;
    size_t alignment = 1;  // Inside a struct that was stored as it lay in memory.
};
using Layouts = std::vector<Layout>;

inline void copy_members(Cursor& in, const Layouts& members) {
    for (int tag = 0; const Layout& member : members) member.copy(in, ++tag);
}

template <class T>
Layout number() {
    const auto copy = [](Cursor& in, int tag) {
        T value = in.number<T>();
        in.out(tag, value);
    };
    return {copy, sizeof(T)};
}

// A string, through `change`.
inline Layout text(const std::function<std::string(std::string)>& change = std::identity()) {
    return {[change](Cursor& in, int tag) {
        std::string content = change(in.text());
        in.out(tag, content);
    }};
}

// Members that were written one after another.
inline Layout record(const Layouts& members) {
    return {[members](Cursor& in, int tag) { in.nest(tag, [&] { copy_members(in, members); }); }};
}

// A struct that was copied as memory, with the padding of a 64-bit machine.
inline Layout raw(const Layouts& members) {
    const size_t alignment = std::ranges::max(members, {}, &Layout::alignment).alignment;
    const auto copy = [members, alignment](Cursor& in, int tag) {
        const auto align = [&, start = in.at](size_t to) { in.take((start - in.at) % to); };
        in.nest(tag, [&] {
            for (int own = 0; const Layout& member : members) {
                align(member.alignment);
                member.copy(in, ++own);
            }
        });
        align(alignment);
    };
    return {copy, alignment};
}

inline void copy_items(Cursor& in, int tag, size_t count, const Layout& item) {
    in.nest(tag, [&] {
        for (size_t left = in.out.count(1, count); left > 0; --left) item.copy(in, 2);
    });
}

inline Layout array(size_t count, const Layout& item) {
    return {[count, item](Cursor& in, int tag) { copy_items(in, tag, count, item); }, item.alignment};
}

// A vector or a set.
inline Layout list(const Layout& item) {
    return {[item](Cursor& in, int tag) { copy_items(in, tag, in.number<uint64_t>(), item); }};
}

// All the keys came first, and then all the values. Each has its own column now, so they need not be paired up.
inline Layout map(const Layout& key, const Layout& value) {
    return {[key, value](Cursor& in, int tag) {
        const auto count = in.number<uint64_t>();
        in.nest(tag, [&] {
            in.out.count(1, count);
            in.nest(2, [&] {
                for (size_t i = 0; i < count; ++i) key.copy(in, 1);
                for (size_t i = 0; i < count; ++i) value.copy(in, 2);
            });
        });
    }};
}

}  // namespace decant::v1
