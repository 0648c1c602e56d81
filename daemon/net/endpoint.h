// Between the addresses that users write and Asio's endpoints.
#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <cstring>

#include "config/config.h"

namespace decant {

using Endpoint = boost::asio::generic::stream_protocol::endpoint;

// Throws. IPv4 comes first, so that `localhost` means the same to the daemon and its clients.
inline std::vector<boost::asio::ip::address> resolve_all(boost::asio::io_context& io, const std::string& host) {
    std::vector<boost::asio::ip::address> found;
    boost::asio::ip::tcp::resolver resolver(io);
    for (const auto& entry : resolver.resolve(host, "0", boost::asio::ip::resolver_base::numeric_service))
        found.push_back(entry.endpoint().address());
    std::ranges::stable_partition(found, &boost::asio::ip::address::is_v4);
    return found;
}

// Throws.
inline Endpoint endpoint_of(boost::asio::io_context& io, const Address& address) {
    if (address.kind == Address::Kind::local) return boost::asio::local::stream_protocol::endpoint(address.host);
    return boost::asio::ip::tcp::endpoint(resolve_all(io, address.host).front(), address.port);
}

// For TCP only.
inline Address address_of(const Endpoint& endpoint) {
    boost::asio::ip::tcp::endpoint internet;
    std::memcpy(internet.data(), endpoint.data(), std::min(endpoint.size(), internet.capacity()));
    return {Address::Kind::tcp, internet.address().to_string(), internet.port()};
}

}  // namespace decant
