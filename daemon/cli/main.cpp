// The command line. CLI11 compiles slowly, so it stays in this file.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/log.h"
#include "daemon/cli/run_words.h"
#include "daemon/cli/usage.h"
#include "engine/base/text.h"
#include "engine/data/time_reader.h"

namespace decant {
namespace {

std::string variable_or(const char* name, const std::string& otherwise) {
    const char* value = secure_getenv(name);
    return value != nullptr && *value != 0 ? value : otherwise;
}

// The library keeps each option's values apart, and only notes whose turn it was.
std::vector<RunWord> words_of(const CLI::App& command) {
    std::vector<RunWord> words;
    std::map<const CLI::Option*, size_t> taken;
    for (const CLI::Option* option : command.parse_order()) {
        const bool is_input = option->get_name() == "--input";
        if (!is_input && !option->get_positional())
            words.push_back({RunWord::Kind::other_option, ""});
        else if (taken[option] < option->results().size())
            words.push_back(
                {is_input ? RunWord::Kind::input : RunWord::Kind::bare, option->results()[taken[option]++]});
    }
    return words;
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "decant " DECANT_VERSION);
        app_.require_subcommand(1);
        add_daemon_commands();
        add_client_commands();
        add_history_commands();
        add_offline_commands();
        add_help_commands();
        app_.footer("Start with decant demo. Each command has examples in its own --help.");
    }

    int run(int count, char** arguments) {
        run_.command.assign(arguments, arguments + count);
        try {
            app_.parse(count, arguments);
        } catch (const CLI::ParseError& error) {
            if (app_.get_subcommands().empty() && error.get_exit_code() != 0) return no_command();
            std::ostringstream complaint;
            const int status = app_.exit(error, std::cout, complaint);
            print_note(complaint.str());
            return status == 0 ? exit_done : exit_usage;
        }
        return exit_status(actions_.at(app_.get_subcommands().front())());
    }

private:
    int no_command() {
        std::vector<std::string> names;
        for (const CLI::App* known : app_.get_subcommands(nullptr)) names.push_back(known->get_name());
        const std::vector<std::string> typed = app_.remaining();
        if (!typed.empty())
            return exit_status(Error{"usage", "no command " + quote(typed[0]), suggest(typed[0], names)});
        print_note(app_.help());
        return exit_usage;
    }

    CLI::App& command(const std::string& name, const std::string& job, std::function<Status()> action) {
        CLI::App* added = app_.add_subcommand(name, job);
        std::string footer = "Examples:";
        for (const std::string_view line : split(examples_of(name), '\n')) footer.append("\n  ").append(line);
        added->footer(footer);
        actions_[added] = std::move(action);
        return *added;
    }

    Status with_server(const std::function<Status(const Server&)>& action) const {
        constexpr std::string_view secure = "tls://";
        const bool has_tls = server_.starts_with(secure);
        const auto address = Address::parse(server_.substr(has_tls ? secure.size() : 0));
        return address ? action({*address, {.is_on = has_tls, .ca = ca_}, token_})
                       : Error{"usage", address.error().text()};
    }

    CLI::App& client_command(const std::string& name, const std::string& job,
                             const std::function<Status(const Server&)>& action) {
        return add_server_options(command(name, job, [this, action] { return with_server(action); }));
    }

    CLI::App& add_server_options(CLI::App& added) {
        added.add_option("--server", server_,
                         "The daemon's control address: HOST:PORT, tls://HOST:PORT or unix:PATH. Default: "
                         "DECANT_SERVER, else 127.0.0.1:" +
                             std::to_string(default_control_port));
        added.add_option("--token", token_, "Default: DECANT_TOKEN, which other users cannot see");
        added.add_option("--ca", ca_, "The certificate to trust for tls://. Default: DECANT_CA, else the system's");
        return added;
    }

    static void add_choice(CLI::App& to, const std::string& name, const std::vector<std::string>& choices,
                           const std::string& help, const std::function<void(const std::string&)>& take) {
        to.add_option_function<std::string>(name, take, help)->check(CLI::IsMember(choices));
    }

    static void add_output_options(CLI::App& to, std::optional<Format>& format, QualityForm& quality, Zone& zone) {
        add_choice(to, "--format", format_names(FormatUse::output), "Default: table on a terminal, else json",
                   [&format](const std::string& name) { format = parse_format(name); });
        add_choice(to, "--quality", quality_form_names(), "Default: inline",
                   [&quality](const std::string& name) { quality = parse_quality_form(name).value_or(quality); });
        const auto take_zone = [&zone](const std::string& name) {
            const Result<Zone> loaded = Zone::load(name);
            if (!loaded) throw CLI::ValidationError("--zone", loaded.error().text());
            zone = *loaded;
        };
        to.add_option_function<std::string>("--zone", take_zone, "Write times with its offset: Europe/Rome or -05:00");
    }

    static void add_input_options(CLI::App& to, InputOptions& input) {
        add_choice(to, "--input-format", format_names(FormatUse::input), "Default: detected in each file",
                   [&input](const std::string& name) { input.format = parse_input_format(name); });
        add_choice(to, "--precision", {"s", "ms", "us", "ns"}, "Of line protocol's timestamps. Default: ns",
                   [&input](const std::string& name) { input.precision = parse_time_unit(name).value_or(1); });
        const auto take_columns = [&input](const std::string& names) {
            for (const std::string_view name : split(names, ',')) input.columns.emplace_back(trim(name));
        };
        to.add_option_function<std::string>("--columns", take_columns, "The columns of CSV with no header: a,b,c");
    }

    void add_daemon_commands() {
        command("serve", "Run the daemon", [this] {
            return serve(path_);
        }).add_option("CONFIG", path_, "Default: control on 7400, HTTP on 7480, and line protocol on TCP and UDP 7401");
        CLI::App& showing = command("demo", "Run a daemon with simulated faulty sensors, and show raw beside cleaned",
                                    [this] { return demo(seconds_, port_); });
        showing.add_option("--seconds", seconds_, "Stop after so many")->check(CLI::PositiveNumber);
        showing
            .add_option("--port", port_, "For control, on loopback, with the console 80 above; if taken, any free ones")
            ->capture_default_str();
    }

    void add_client_commands() {
        CLI::App& submitting = client_command("submit", "Send statements, which take effect whole or not at all",
                                              [this](const Server& server) {
                                                  if (path_.empty() == text_.empty())
                                                      return Status(Error{"usage", "submit takes a FILE or -e 'TEXT'"});
                                                  return submit(server, path_, text_);
                                              });
        submitting.add_option("FILE", path_, "A script; - is standard input");
        submitting.add_option("-e", text_, "The statements themselves");

        client_command("shell", "Send statements from a prompt, with history and completion", shell);

        CLI::App& tailing = client_command("tail", "Follow a query or a stream",
                                           [this](const Server& server) { return tail(server, tail_); });
        tailing.add_option("NAME", tail_.name, "A query or a stream")->required();
        tailing.add_option("--limit", tail_.limit, "Stop after so many rows")->check(CLI::NonNegativeNumber);
        tailing.add_option("--since", tail_.since, "Start with kept rows: 5m, or a time");
        tailing.add_flag("--revisions", tail_.revisions, "Also show the rows that change or withdraw earlier ones");
        add_output_options(tailing, tail_.format, tail_.quality, tail_.zone);

        CLI::App& sending = client_command("send", "Play files into a running daemon, in time order",
                                           [this](const Server& server) { return send_files(server, send_); });
        sending.add_option("STREAM", send_.stream, "It must exist")->required();
        sending.add_option("FILE", send_.files, "Files, folders or patterns; - is standard input")->required();
        sending.add_option("--speed", send_.speed, "So many times real time. Default: as fast as possible")
            ->check(CLI::PositiveNumber);
        add_input_options(sending, send_.input);
    }

    void add_history_commands() {
        CLI::App& exporting = client_command("export", "Print the kept rows of a query or a stream, as they now stand",
                                             [this](const Server& server) { return export_rows(server, export_); });
        exporting.add_option("NAME", export_.name, "A query or a stream")->required();
        exporting.add_option_function<std::string>(
            "--from", [this](const std::string& moment) { export_.from = moment; },
            "A time, or a duration back such as 7d. Default: the start of the history");
        exporting.add_option_function<std::string>(
            "--to", [this](const std::string& moment) { export_.to = moment; },
            "A time or a duration back, which is itself left out. Default: the newest row");
        exporting.add_option("--key", export_.keys, "NAME=VALUE, for only the rows with that key; may repeat")
            ->allow_extra_args(false);
        exporting.add_option("-o,--output", export_.output,
                             "A file, whose name gives its format. Default: standard output");
        add_output_options(exporting, export_.format, export_.quality, export_.zone);

        client_command("backup", "Copy the state of a running daemon, with its history",
                       [this](const Server& server) { return backup(server, path_); })
            .add_option("FOLDER", path_, "It must be new or empty")
            ->required();
    }

    [[nodiscard]] Status apply_limits() const {
        for (const std::string& setting : limits_) {
            const std::string name = setting.substr(0, setting.find('='));
            const auto value = parse_limit(name, setting.substr(std::min(name.size() + 1, setting.size())));
            if (!value) return Error{"usage", value.error().text()};
            set_limits({{name, *value}});
        }
        return Ok{};
    }

    CLI::App& command_on_files(const std::string& name, const std::string& job,
                               const std::function<Status(const RunOptions&)>& action) {
        CLI::App& added = command(name, job, [this, action]() -> Status {
            DECANT_TRY(apply_limits());
            DECANT_TRY(sort_out_words(words_of(*app_.get_subcommands().front()), run_));
            return action(run_);
        });
        added.add_option("--limit", limits_, "NAME=VALUE, such as sensors=1000000; may repeat")
            ->allow_extra_args(false);
        added.add_option("SCRIPT", run_.script, "Its streams and queries")->required();
        added.add_option("FILE", paths_, "More files for the --input that they follow");
        added.add_option("--input", inputs_, "STREAM=FILE, a folder or a pattern; may repeat; - is standard input")
            ->required()
            ->allow_extra_args(false);
        added.add_flag("--as-arrived", run_.as_arrived, "Take rows in the files' order, not in time order");
        added.add_option("--workers", run_.workers, "Threads that share repairs and output")
            ->check(CLI::Range(size_t{1}, most_workers));
        add_input_options(added, run_.input);
        return added;
    }

    void add_tune_command() {
        CLI::App& tuning = command_on_files(
            "tune", "Find the best parameters and the front for recorded data, or search for a daemon",
            [this](const RunOptions& options) {
                if (follows_)
                    return with_server([&](const Server& server) { return follow_daemon(server, options.outputs); });
                if (!options.script.empty() && !options.inputs.empty()) return tune_script(options);
                return Status(Error{"usage", "tune takes a SCRIPT and --input STREAM=FILE, or --follow"});
            });
        tuning.add_option("--query", run_.outputs, "May repeat. Default: all that have an AUTO and a goal")
            ->allow_extra_args(false);
        CLI::Option* follow =
            tuning.add_flag("--follow", follows_, "Run a daemon's searches here, and propose swaps to it");
        for (const char* name : {"SCRIPT", "FILE", "--input"})
            tuning.get_option(name)->required(false)->excludes(follow);
        add_server_options(tuning).get_option("--server")->needs(follow);
    }

    void add_offline_commands() {
        CLI::App& running = command_on_files("run", "Run a script over files, with no daemon", run_script);
        running.add_option("--output", run_.outputs, "NAME or NAME=FILE; may repeat. Default: the last query")
            ->allow_extra_args(false);
        running.add_option_function<std::string>(
            "--report", [this](const std::string& file) { run_.report = file; },
            "Also write a web page with each sensor's plots, completeness, causes and gaps");
        add_output_options(running, run_.format, run_.quality, run_.zone);
        add_tune_command();

        CLI::App& inferring = command("infer", "Print a CREATE STREAM and a first query for a file",
                                      [this] { return infer(path_, run_.input); });
        inferring.add_option("FILE", path_, "- is standard input")->required();
        add_input_options(inferring, run_.input);
        command("check", "Validate configs and scripts", [this] { return check_files(paths_); })
            .add_option("FILE", paths_, "One or more")
            ->required();
        command("test", "Run tests of queries, written as text", [this] { return run_tests(paths_); })
            .add_option("FILE", paths_, "One or more")
            ->required();
    }

    [[nodiscard]] Usage usage() const {
        Usage commands;
        for (const CLI::App* known : app_.get_subcommands(nullptr)) {
            CommandUsage& its = commands.emplace_back(
                CommandUsage{known->get_name(), known->get_description(), examples_of(known->get_name())});
            for (const CLI::Option* option : known->get_options()) {
                if (option == known->get_help_ptr()) continue;
                // The library lists an option's choices in braces.
                const std::string type = option->get_type_name();
                const size_t brace = std::min(type.find('{'), type.size() - 1) + 1;
                const std::string listed =
                    type.find('{') == std::string::npos ? "" : type.substr(brace, type.find('}') - brace);
                its.options.push_back({option->get_name(), option->get_description(), option->get_expected_max() > 0});
                for (const std::string_view choice : split(listed, ','))
                    if (!choice.empty()) its.options.back().choices.emplace_back(choice);
            }
        }
        return commands;
    }

    void add_help_commands() {
        const auto printed = [](const std::string& text) { return print(text) ? Status(Ok{}) : already_reported(); };
        command("completion", "Print a shell's completions",
                [=, this] { return printed(completion_script(usage(), text_)); })
            .add_option("SHELL", text_, "The shell")
            ->required()
            ->check(CLI::IsMember({"bash", "zsh", "fish"}));
        command("manual", "Print the man page", [=, this] { return printed(man_page(usage(), DECANT_VERSION)); });
    }

    CLI::App app_{"Decant cleans live sensor streams, and puts an error bar on every value.", "decant"};
    std::map<const CLI::App*, std::function<Status()>> actions_;
    // The environment only gives defaults. CLI11's `envname` would let one command's variable beat another's option.
    std::string server_ = variable_or("DECANT_SERVER", "127.0.0.1:" + std::to_string(default_control_port));
    std::string token_ = variable_or("DECANT_TOKEN", "");
    std::string ca_ = variable_or("DECANT_CA", "");
    std::vector<std::string> limits_;
    std::vector<std::string> inputs_;
    std::string path_;
    std::vector<std::string> paths_;
    std::string text_;
    int seconds_ = 0;
    bool follows_ = false;
    uint16_t port_ = default_control_port;
    TailOptions tail_;
    ExportOptions export_;
    SendOptions send_;
    RunOptions run_;
};

void set_up_process() {
    // A reader that has left, and a file at its size limit, are errors to be handled.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    set_up_log();
}

}  // namespace
}  // namespace decant

int main(int argc, char** argv) {
    try {
        decant::set_up_process();
        return decant::CommandLine().run(argc, argv);
    } catch (const std::bad_alloc&) {
        decant::print_note("error: out of memory\n");
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "decant has a bug: %s\n", failure.what());
    }
    return decant::exit_failed;
}
