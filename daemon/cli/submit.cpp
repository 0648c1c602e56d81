// decant submit
#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "lang/lexis.h"

namespace decant {

Result<Json> send_script(const Server& server, const std::string& script, const std::string& path) {
    DECANT_LET(client, Client::connect(server));
    DECANT_TRY(client.send("SCRIPT " + string_literal(script) + ";"));
    DECANT_LET(reply, client.read_reply());
    if (reply["ok"] == false) return located(diagnostic_of(reply), path);
    return reply.value("results", Json::array());
}

Status submit(const Server& server, const std::string& path, const std::string& text) {
    DECANT_LET(script, path.empty() ? Result<std::string>(text) : read_text_file(path));
    DECANT_LET(results, send_script(server, script, path));
    for (const Json& result : results) {
        const bool for_a_person = output_is_terminal() && result.size() > 1;
        print(for_a_person ? result.dump(2) + '\n' : line_of(result));
    }
    return Ok{};
}

}  // namespace decant
