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

// A URL may lack its scheme, or have a slip in it.
std::string without_secrets(std::string_view word) {
    if (word.find("file:") != std::string_view::npos || word.find("unix:") != std::string_view::npos)
        return std::string(word);
    const size_t scheme_end = word.find(":/");
    const bool has_scheme = scheme_end != std::string_view::npos;
    const size_t start = has_scheme ? std::min(word.find_first_not_of('/', scheme_end + 1), word.size()) : 0;
    const size_t end = std::min(word.find_first_of("/?", start), word.size());
    const std::string_view host = word.substr(start, end - start);
    const std::string scheme(word.substr(0, start));
    if ((has_scheme || host.find(':') < host.find('@')) && word.find('@') != std::string_view::npos)
        return scheme + "...";
    const bool is_host = has_scheme || (host.find_first_of(".:") != std::string_view::npos && !host.ends_with('.'));
    return is_host && end + 1 < word.size() ? scheme + std::string(host) + "/..." : std::string(word);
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
    if (!scheme.has_path) return start;
    const std::string_view hidden = private_path();
    return start.append(hidden.size() > 1 ? "/..." : hidden).append(path().substr(hidden.size()));
}

std::string_view Remote::private_path() const {
    for (const std::string_view ending : {"/api/v2/write", "/api/v3/write_lp", "/write"})
        if (path().ends_with(ending)) return path().substr(0, path().size() - ending.size());
    return path();
}

std::string without_url_secrets(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const size_t end = std::min(text.find_first_of(" \t\r\n\"'"), text.size());
        safe.append(without_secrets(text.substr(0, end))).append(text.substr(end, 1));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return safe;
}

}  // namespace decant
