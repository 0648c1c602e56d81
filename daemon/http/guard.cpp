#include "daemon/http/guard.h"

#include <arpa/inet.h>

namespace decant {
namespace {

// A name server can point any other name at this machine.
bool is_own_name(const std::string& host, const std::vector<std::string>& hosts) {
    const std::string name = lower(host.substr(0, host.find(':')));
    in_addr ignored{};
    return name.empty() || name.starts_with('[') || name == "localhost" ||
           inet_pton(AF_INET, name.c_str(), &ignored) == 1 || std::ranges::count(hosts, name) > 0;
}

}  // namespace

std::string secret_of(const HttpMessage& request) {
    const std::string header = request.headers.get("Authorization");
    const std::string scheme = lower(header.substr(0, header.find(' ')));
    const std::string_view credentials = trim(std::string_view(header).substr(scheme.size()));
    if (scheme == "bearer" || scheme == "token") return std::string(credentials);
    if (scheme != "basic") return request.query.get("p");
    const std::string pair = from_base64(credentials);
    return pair.substr(pair.find(':') + 1);
}

Status check_origin(const HttpMessage& request, bool has_tokens, const std::vector<std::string>& hosts) {
    const std::string host = request.headers.get("Host");
    if (!has_tokens && !is_own_name(host, hosts))
        return Error{"forbidden", "the daemon does not answer to this host name",
                     "list it in the config, under http: hosts"};
    if (!request.headers.contains("Origin")) return Ok{};
    const std::string origin = lower(request.headers.get("Origin"));
    const size_t scheme_end = origin.find("://");
    const std::string authority = scheme_end == std::string::npos ? origin : origin.substr(scheme_end + 3);
    if (!host.empty() && authority == lower(host)) return Ok{};
    return Error{"forbidden", "a page of another origin cannot use the daemon"};
}

}  // namespace decant
