// decant shell
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/shell/prompt.h"
#include "daemon/cli/shell/tables.h"
#include "daemon/io/descriptor.h"
#include "lang/lexis.h"
#include "lang/statement.h"

namespace decant {
namespace {

constexpr std::string_view shell_help =
    "End each statement with a semicolon. Tab completes, Ctrl-C stops a TAIL or an EXPORT, and Ctrl-D leaves. Try:\n"
    "  SHOW STREAMS;  SHOW QUERIES;  SHOW SENSORS;  EXPLAIN name;  TAIL name SINCE 5m;  EXPORT name FROM 1h;\n";

class Shell {
public:
    explicit Shell(Server server) : server_(std::move(server)) {}

    Status run() {
        DECANT_TRY(learn_names());
        if (isatty(STDIN_FILENO) != 0) print(shell_help);
        bool is_cancelled = false;
        while (const auto line = prompt_.read(is_idle() ? "decant> " : "   ...> ", is_cancelled)) {
            if (std::exchange(is_cancelled, false)) typed_.clear();
            const std::string word = is_idle() ? lower(trim(line->substr(0, line->find(';')))) : "";
            if (word == "quit" || word == "exit") break;
            if (word == "help")
                print(shell_help);
            else
                take(*line + '\n');
        }
        if (!is_idle()) run_statement(typed_ + "\n;");
        return has_failed_ && isatty(STDIN_FILENO) == 0 ? already_reported() : Status(Ok{});
    }

private:
    [[nodiscard]] bool is_idle() const { return gap_length(typed_) == typed_.size(); }

    void take(const std::string& line) {
        typed_ += line;
        while (const size_t end = StatementSplitter().scan(typed_)) {
            run_statement(std::string(trim(typed_.substr(0, end))));
            typed_.erase(0, end);
        }
    }

    void run_statement(const std::string& statement) {
        prompt_.remember(normal_form(statement));
        const auto parsed = ast::parse_script(statement);
        const Status done = parsed && !parsed->empty() ? dispatch(statement, parsed->front()) : submit(statement);
        has_failed_ = exit_status(done) != exit_done || has_failed_;
    }

    Status dispatch(const std::string& text, const ast::Statement& statement) {
        const std::string as_table = text.substr(0, text.size() - 1) + " FORMAT table;";
        if (const auto* tail = statement.as<ast::Tail>())
            return run_apart([&] { return follow(tail->format ? text : as_table); });
        if (const auto* request = statement.as<ast::Export>())
            return run_apart(
                [&] { return receive_export(server_, request->format ? text : as_table, request->from.has_value()); });
        return submit(text);
    }

    // Each statement has a connection of its own, so that the shell outlasts a restart of the daemon.
    Status submit(const std::string& statement) {
        DECANT_LET(results, send_script(server_, statement, ""));
        for (const Json& result : results) print(text_of_reply(result));
        return learn_names();
    }

    [[nodiscard]] Status follow(const std::string& statement) const {
        DECANT_LET(client, Client::connect(server_));
        DECANT_TRY(client.ask(statement));
        for (auto lines = client.read_lines(); lines && !lines->empty() && print(*lines);) lines = client.read_lines();
        return Ok{};
    }

    // In a process of its own, which Ctrl-C ends.
    static Status run_apart(const std::function<Status()>& job) {
        const pid_t child = fork();
        if (child < 0) return Error{"cannot_start", "cannot start a process: " + errno_text()};
        if (child == 0) {
            std::signal(SIGINT, SIG_DFL);
            _exit(exit_status(job()));
        }
        int ending = 0;
        while (waitpid(child, &ending, 0) < 0 && errno == EINTR) continue;
        return WIFEXITED(ending) && WEXITSTATUS(ending) != exit_done ? already_reported() : Status(Ok{});
    }

    // Fetches the names for completion. What the token does not allow is not offered.
    Status learn_names() {
        DECANT_LET(client, Client::connect(server_));
        std::vector<std::string> names{"sys.rejects", "sys.health", "sys.tuning"};
        for (const std::string subject : {"STREAMS", "QUERIES", "TABLES", "MODELS"}) {
            const Result<Json> listed = client.ask("SHOW " + subject + ";");
            if (!listed && listed.error().code != "forbidden") return listed.error();
            for (const Json& row : listed ? (*listed)["rows"] : Json::array()) {
                const Result<Json> explained =
                    client.ask("EXPLAIN " + quoted_name(names.emplace_back(row["name"])) + ";");
                for (const Json& column : explained ? (*explained)["columns"] : Json::array()) names.push_back(column);
            }
        }
        std::erase_if(names, [](const std::string& name) { return printable(name) != name; });
        Prompt::offer(names);
        return Ok{};
    }

    Server server_;
    Prompt prompt_;
    std::string typed_;
    bool has_failed_ = false;
};

}  // namespace

Status shell(const Server& server) {
    return Shell(server).run();
}

}  // namespace decant
