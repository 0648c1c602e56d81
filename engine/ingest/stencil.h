// Tells which lines are just like one: as long, and with the same kind of character in each place.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace decant {

class Stencil {
public:
    static constexpr size_t longest_line = 256;

    Stencil() = default;
    // At first only that very line fits. It has its line break.
    explicit Stencil(std::string_view line) : length_(line.size()) {
        line.copy(lowest_.data(), longest_line);
        std::memset(ranges_.data() + length_, UINT8_MAX, longest_line - length_);
    }

    void allow(size_t place, char lowest, char highest) {
        lowest_.at(place) = lowest;
        ranges_.at(place) = static_cast<char>(highest - lowest);
    }

    [[nodiscard]] size_t length() const { return length_; }

    // How many fit, from the first on. The very last may be left out.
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
