#include "daemon/cli/report/html_page.h"

#include <array>
#include <fmt/format.h>
#include <map>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "engine/base/text.h"

namespace decant {
namespace {

// The files of page/ with this ending, as one. The modules then need no imports.
std::string page_files(std::string_view ending) {
    using namespace std::string_view_literals;
    static const std::map<std::string_view, std::string_view> files{
#include <report_files.inc>
    };
    std::string text;
    for (const auto& [name, content] : files)
        for (const std::string_view line : split(name.ends_with(ending) ? content : "", '\n'))
            if (!line.empty() && !line.starts_with("import ")) text.append(line) += '\n';
    return text;
}

// As a Content-Security-Policy names the one text that it allows.
std::string policy_hash(std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
    std::array<unsigned char, size_t{2} * SHA256_DIGEST_LENGTH> encoded{};
    const int length = EVP_EncodeBlock(encoded.data(), digest.data(), SHA256_DIGEST_LENGTH);
    return "'sha256-" + std::string(encoded.begin(), encoded.begin() + length) + "'";
}

}  // namespace

std::string html_page_of(const Json& data) {
    const std::string style = page_files(".css");
    const std::string script = page_files(".js");
    // With no `<`, no text can end the element that holds it.
    std::string json = data.dump(-1, ' ', false, Json::error_handler_t::replace);
    replace_all(json, "<", "\\u003c");
    return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src {}; script-src {}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Quality report</title>
<style>{}</style>
</head>
<body>
<noscript>This report draws itself with JavaScript. It needs no network.</noscript>
<script type="application/json" id="data">{}</script>
<script type="module">{}</script>
</body>
</html>
)",
                       policy_hash(style), policy_hash(script), style, json, script);
}

}  // namespace decant
