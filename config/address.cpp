#include <arpa/inet.h>
#include <charconv>

#include "config/config.h"
#include "engine/base/text.h"

namespace decant {

Result<Address> Address::parse(std::string_view text) {
    const Error bad{"bad_address", quote(text) + " is not an address",
                    "write one like 127.0.0.1:7400 or udp://127.0.0.1:7401"};
    constexpr size_t longest_socket_path = 107;
    if (text.starts_with("unix:")) {
        const std::string_view path = text.substr(text.starts_with("unix://") ? 7 : 5);
        if (path.empty() || path.size() > longest_socket_path)
            return Error{"bad_address", "the path of a socket has from 1 to 107 bytes"};
        return Address{Kind::local, std::string(path)};
    }
    Address address;
    if (text.starts_with("udp://")) address.kind = Kind::udp;
    if (text.starts_with("udp://") || text.starts_with("tcp://")) text.remove_prefix(6);

    const size_t colon = text.rfind(':');
    const std::string_view port = text.substr(colon + 1);
    const auto parsed = std::from_chars(port.begin(), port.end(), address.port);
    if (parsed.ptr != port.end() || parsed.ec != std::errc{}) return bad;
    if (colon == std::string_view::npos || colon == 0) return address;

    std::string_view host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    if (host.empty() || host.find_first_of(bracketed ? "/ " : "/: ") != std::string_view::npos) return bad;
    address.host = host;
    return address;
}

std::string Address::text() const {
    if (kind == Kind::local) return "unix:" + host;
    const bool needs_brackets = host.find(':') != std::string::npos;
    return (kind == Kind::udp ? "udp://" : "tcp://") + (needs_brackets ? "[" + host + "]" : host) + ":" +
           std::to_string(port);
}

bool Address::is_loopback() const {
    in_addr four{};
    const bool numeric = inet_pton(AF_INET, host.c_str(), &four) == 1;
    return kind == Kind::local || host == "localhost" || host == "::1" || (numeric && host.starts_with("127."));
}

}  // namespace decant
