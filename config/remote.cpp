#include <algorithm>

#include "config/config.h"
#include "engine/base/text.h"

namespace decant {
namespace {

Result<Address> address_of_server(std::string host, uint16_t default_port) {
    if (host.empty()) return Error{"bad_address", "the address needs a host and a port"};
    if (host.ends_with(']') || host.find(':') == std::string::npos) host += ':' + std::to_string(default_port);
    Result<Address> address = Address::parse(host);
    if (!address || address->port == 0 || address->kind != Address::Kind::tcp)
        return Error{"bad_address", "the address needs a host and a port"};
    return address;
}

}  // namespace

Result<Remote> Remote::parse(std::string_view url, const Scheme& scheme) {
    const bool has_tls = scheme.asks_for_tls(url);
    url.remove_prefix((has_tls ? scheme.tls_prefix : scheme.prefix).size());
    const std::string_view hosts = url.substr(0, url.find_first_of("/?"));
    const std::string_view target = url.substr(hosts.size());
    if (hosts.find('@') != std::string::npos)
        return Error{"bad_address", "a password does not belong in the address", "give username and password"};
    if (std::ranges::any_of(url, [](unsigned char c) { return c <= ' '; }))
        return Error{"bad_address", "an address holds no blanks", "write a space as %20"};
    if (!scheme.has_path && target.size() > 1) return Error{"bad_address", "only HTTP has a path"};
    std::vector<Address> servers;
    for (const std::string_view host : scheme.lists_servers ? split(hosts, ',') : std::vector{hosts}) {
        DECANT_LET(server, address_of_server(std::string(host), has_tls ? scheme.tls_port : scheme.port));
        servers.push_back(server);
    }
    if (scheme.prefix == "udp://") servers[0].kind = Address::Kind::udp;
    return Remote{.scheme = scheme,
                  .address = servers[0],
                  .target = (target.starts_with('/') ? "" : "/") + std::string(target),
                  .tls = {has_tls},
                  .others = {servers.begin() + 1, servers.end()}};
}

std::string Remote::text() const {
    if (scheme.prefix.empty()) return address.text();
    const auto host_of = [](const Address& server) { return server.text().substr(std::string_view("tcp://").size()); };
    std::string start =
        std::string(tls.is_on && !scheme.tls_prefix.empty() ? scheme.tls_prefix : scheme.prefix) + host_of(address);
    for (const Address& other : others) start += ',' + host_of(other);
    return start + (scheme.has_path ? target.substr(0, target.find('?')) : "");
}

}  // namespace decant
