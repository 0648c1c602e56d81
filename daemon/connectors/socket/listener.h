// A port that listens: for readings, for statements, or for HTTP.
#pragma once

#include "daemon/connectors/source.h"
#include "daemon/net/tls.h"

namespace decant {

struct ListenerSpec final : SourceSpec {
    // In the order of SHOW SOURCES. The control port is listed too, since FEED brings readings and its refusals must
    // show.
    enum class Purpose : uint8_t { readings, http, control };

    ListenerSpec(Purpose its_purpose, Address its_address, TlsConfig its_tls = {})
        : purpose(its_purpose), address(std::move(its_address)), tls(std::move(its_tls)) {
        listens = true;
        rank = static_cast<size_t>(purpose);
    }

    Status load() override;
    [[nodiscard]] Result<std::shared_ptr<Source>> open(SourceHost& host) const override;
    // A port that stays keeps its connections, unless they are now to be read otherwise.
    [[nodiscard]] bool is_like(const SourceSpec& running) const override {
        const auto* other = dynamic_cast<const ListenerSpec*>(&running);
        return other != nullptr && other->purpose == purpose && other->address == address;
    }

    Purpose purpose;
    Address address;
    TlsConfig tls;
    bool is_open = false;      // It asks for no token.
    TlsContext tls_context{};  // Made by `load`.
};

}  // namespace decant
