#include "daemon/http/console_files.h"

namespace decant {

std::optional<HttpMessage> console_file(std::string_view path) {
    using namespace std::string_view_literals;
    static const std::map<std::string_view, std::string_view> files{
#include <console_files.inc>
    };
    static const std::map<std::string_view, std::string> types{
        {".html", "text/html"}, {".js", "text/javascript"}, {".css", "text/css"}, {".svg", "image/svg+xml"}};
    const auto file = files.find(path == "/" ? "/console/index.html" : path);
    if (file == files.end()) return std::nullopt;
    return HttpMessage{
        200,
        {{"Content-Type", types.at(file->first.substr(file->first.rfind('.'))) + "; charset=utf-8"},
         {"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"}},
        std::string(file->second)};
}

}  // namespace decant
