#include "daemon/cli/usage.h"

#include <fmt/format.h>
#include <map>

#include "engine/base/text.h"

namespace decant {
namespace {

std::string roff(std::string_view text) {
    std::string out = "\\&";
    for (const char c : text) {
        if (c == '-' || c == '\\') out += '\\';
        out += c == '\'' ? "\\(aq" : std::string(1, c);
    }
    return out;
}

std::string bash_completion(const Usage& usage) {
    std::vector<std::string> names;
    std::string cases;
    for (const CommandUsage& command : usage) {
        names.push_back(command.name);
        std::string words = "--help";
        for (const OptionUsage& option : command.options) {
            const bool is_named = option.name.starts_with('-');
            if (is_named) words += ' ' + option.name;
            if (!option.choices.empty())
                cases += fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, is_named ? option.name : "*",
                                     join(option.choices, " "));
        }
        cases += fmt::format("    {}:*:-*) words='{}' ;;\n", command.name, words);
    }
    return fmt::format(R"sh(_decant() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$typed in
{}  esac
  ((COMP_CWORD > 1)) || words='{} --help --version'
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _decant decant
)sh",
                       cases, join(names, " "));
}

// The start of a help text, with no character that a shell's quotes or brackets would mind.
std::string first_words(const std::string& help) {
    std::string words = help.substr(0, help.find_first_of(":;["));
    std::erase(words, '\'');
    return words;
}

std::string zsh_completion(const Usage& usage) {
    std::string commands;
    std::string cases;
    for (const CommandUsage& command : usage) {
        commands += fmt::format("  '{}:{}'\n", command.name, first_words(command.job));
        cases += "  " + command.name + ") _arguments";
        std::string rest = "_files";
        for (const OptionUsage& option : command.options) {
            const std::string values = option.choices.empty() ? "_files" : '(' + join(option.choices, " ") + ')';
            if (option.name.starts_with('-'))
                cases += fmt::format(" '*{}[{}]{}'", option.name, first_words(option.help),
                                     option.takes_value ? ":value:" + values : "");
            else
                rest = values;
        }
        cases += " '*:argument:" + rest + "' ;;\n";
    }
    return fmt::format(
        "#compdef decant\nlocal -a commands=(\n{})\nif ((CURRENT == 2)); then\n  _describe command commands\n  "
        "return\nfi\n"
        "shift words\n((CURRENT--))\ncase $words[1] in\n{}esac\n",
        commands, cases);
}

std::string fish_completion(const Usage& usage) {
    std::string script;
    for (const CommandUsage& command : usage) {
        script += fmt::format("complete -c decant -f -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                              first_words(command.job));
        for (const OptionUsage& option : command.options) {
            if (!option.name.starts_with("--")) continue;
            script += fmt::format("complete -c decant -n '__fish_seen_subcommand_from {}' -l {}{}{} -d '{}'\n",
                                  command.name, option.name.substr(2), option.takes_value ? " -r" : "",
                                  option.choices.empty() ? "" : " -f -a '" + join(option.choices, " ") + "'",
                                  first_words(option.help));
        }
    }
    return script;
}

}  // namespace

const std::string& examples_of(const std::string& command) {
    static const std::map<std::string, std::string> examples{
        {"serve", "decant serve\ndecant serve /etc/decant/decant.yaml"},
        {"demo", "decant demo --seconds 30"},
        {"submit", "decant submit rooms.esp\ndecant submit -e 'SHOW STREAMS;'"},
        {"shell", "decant shell --server tls://gateway:7400"},
        {"tail", "decant tail room_temp --since 5m\ndecant tail sys.rejects --limit 10"},
        {"send", "decant send motes march.csv --speed 60"},
        {"export",
         "decant export room_temp --from 7d -o week.csv\ndecant export motes --from 2024-05-01 --to 2024-06-01 --key "
         "mote=7"},
        {"backup", "decant backup /srv/backups/monday"},
        {"run",
         "decant run rooms.esp --input motes=march.csv --output room_temp=clean.csv\ndecant run rooms.esp --input "
         "motes='raw/{room}_*.csv' --report qc.html"},
        {"tune", "decant tune rooms.esp --input motes=march.csv\ndecant tune --server gateway:7400 --follow"},
        {"infer", "decant infer march.csv > rooms.esp"},
        {"check", "decant check decant.yaml"},
        {"test", "decant test rooms.test"},
        {"completion", "source <(decant completion bash)"},
        {"manual", "decant manual | man -l -"},
    };
    return examples.at(command);
}

std::string man_page(const Usage& usage, const std::string& version) {
    std::string page = fmt::format(R"(.TH DECANT 1 "" "Decant {}" "User Commands"
.SH NAME
decant \- clean live sensor streams, with an error bar on every value
.SH SYNOPSIS
.B decant
.I command
.RI [ options ]
.SH COMMANDS
)",
                                   version);
    for (const CommandUsage& command : usage) {
        page += fmt::format(".SS {}\n{}.\n", command.name, roff(command.job));
        for (const OptionUsage& option : command.options)
            page += fmt::format(".TP\n.B {}\n{}\n",
                                roff(option.name + (option.choices.empty() ? "" : ' ' + join(option.choices, "|"))),
                                roff(option.help));
        page += ".PP\n.EX\n";
        for (const std::string_view line : split(command.examples, '\n')) page += roff(line) + '\n';
        page += ".EE\n";
    }
    return page + R"(.SH ENVIRONMENT
DECANT_SERVER, DECANT_TOKEN and DECANT_CA stand for the options of those names.
.SH FILES
.TP
.IB CONFIG .state
The state folder, with the history, unless the config sets state.
.TP
.B $XDG_STATE_HOME/decant
It holds the state folder where there is no config, or its folder cannot be written. Default: ~/.local/state/decant.
.SH HISTORY OF READINGS
Streams and queries keep their rows for HISTORY 7d, unless they name another span or HISTORY NONE.
EXPORT and TAIL ... SINCE read those rows, and REPROCESS works them out again.
TAIL ... WITH REVISIONS also gives the rows that change earlier ones.
A reading that comes again counts once, unless its stream has KEEP REPEATS.
.SH SIGNALS
SIGHUP reloads the config, whole or not at all. SIGTERM and SIGINT stop the daemon cleanly.
.SH EXIT STATUS
0 when done, 1 after a failure, and 2 for wrong usage. Rejected rows are no failure.
.SH SEE ALSO
The manual, which is installed in share/doc/decant. Start with docs/guide/tutorial.md.
)";
}

std::string completion_script(const Usage& usage, const std::string& shell) {
    if (shell == "bash") return bash_completion(usage);
    return shell == "zsh" ? zsh_completion(usage) : fish_completion(usage);
}

}  // namespace decant
