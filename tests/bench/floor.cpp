// The least work that answers standard.esp for line protocol on standard input (a file or a socket):
// no escapes, no quality, no lateness, no output. Prints the rows it would emit and the sum of their values.
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <fast_float/fast_float.h>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

namespace {

struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
struct Mean {
    double sum = 0;
    long count = 0;
    [[nodiscard]] double value() const { return sum / static_cast<double>(count); }
    void add(double value) { sum += value, ++count; }
};
struct Sensor {
    Mean mean;
    size_t room;
};

boost::unordered_flat_map<std::string, size_t, Hash, std::equal_to<>> sensor_ids, room_ids;
std::vector<Sensor> sensors;
long open_window = -1;
Mean emitted;

void close_window() {
    std::vector<Mean> rooms(room_ids.size());
    for (auto& [mean, room] : sensors) {
        if (mean.count > 0) rooms[room].add(mean.value());
        mean = {};
    }
    for (const auto& room : rooms)
        if (room.count > 0) emitted.add(room.value());
}

const char* find(const char* from, const char* end, char c) {
    return static_cast<const char*>(std::memchr(from, c, end - from));
}

void read_line(const char* line, const char* end) {
    const char* space = find(line, end, ' ');
    std::string_view room;
    std::string_view sensor;
    for (const char* comma = find(line, space, ','); comma != nullptr;) {
        const char* equals = find(comma, space, '=');
        const std::string_view tag(comma + 1, equals);
        comma = find(equals, space, ',');
        (tag == "room" ? room : sensor) = {equals + 1, comma != nullptr ? comma : space};
    }
    double temp = 0;
    long ns = 0;
    std::from_chars(fast_float::from_chars(find(space, end, '=') + 1, end, temp).ptr + 1, end, ns);
    if (temp < -40 || temp > 85) return;
    if (const long window = ns / 10'000'000'000; window > open_window) {
        close_window();
        open_window = window;
    }
    auto known = sensor_ids.find(sensor);
    if (known == sensor_ids.end()) {
        known = sensor_ids.emplace(sensor, sensors.size()).first;
        sensors.push_back({{}, room_ids.emplace(room, room_ids.size()).first->second});
    }
    sensors[known->second].mean.add(temp);
}

}  // namespace

int main() {
    static std::array<char, 262'144> storage;
    char* const buffer = storage.data();
    size_t held = 0;
    for (ssize_t got = 0; (got = read(0, buffer + held, storage.size() - held)) > 0;) {
        const char* line = buffer;
        const char* end = buffer + held + got;
        for (const char* newline = nullptr; (newline = find(line, end, '\n')) != nullptr; line = newline + 1)
            read_line(line, newline);
        held = end - line;
        std::memmove(buffer, line, held);
    }
    close_window();
    std::printf("%ld %.4f\n", emitted.count, emitted.sum);
}
