// Matches lines of one length, with a range of characters allowed in each place, 16 bytes at a time.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace decant {

class LinePattern {
public:
    static constexpr size_t longest_line = 256;

    LinePattern() = default;
    // Until `allow` widens it, only this line matches. `line` includes its line break.
    explicit LinePattern(std::string_view line) : length_(line.size()) {
        line.copy(lowest_.data(), longest_line);
        std::memset(ranges_.data() + length_, UINT8_MAX, longest_line - length_);
    }

    void allow(size_t place, char lowest, char highest) {
        lowest_.at(place) = lowest;
        ranges_.at(place) = static_cast<char>(highest - lowest);
    }

    [[nodiscard]] size_t length() const { return length_; }

    // How many lines in a row match. One too near the end for a whole vector to be loaded is not counted.
    [[nodiscard]] size_t count(std::string_view lines, size_t most) const {
        const size_t looked_at = (length_ + sizeof(Bytes) - 1) / sizeof(Bytes) * sizeof(Bytes);
        size_t found = 0;
        while (length_ > 0 && found < most && (found * length_) + looked_at <= lines.size() &&
               fits(&lines[found * length_]))
            ++found;
        return found;
    }

private:
    using Bytes [[gnu::vector_size(16)]] = uint8_t;

    static Bytes load(const char* from) {
        Bytes bytes;
        std::memcpy(&bytes, from, sizeof bytes);
        return bytes;
    }

    [[nodiscard]] bool fits(const char* line) const {
        decltype(load(line) > Bytes{}) outside{};
        for (size_t place = 0; place < length_; place += sizeof(Bytes))
            outside |= load(line + place) - load(&lowest_[place]) > load(&ranges_[place]);
        std::array<uint64_t, 2> halves{};
        std::memcpy(halves.data(), &outside, sizeof outside);
        return (halves[0] | halves[1]) == 0;
    }

    size_t length_ = 0;
    std::array<char, longest_line> lowest_{};
    std::array<char, longest_line> ranges_{};
};

}  // namespace decant
