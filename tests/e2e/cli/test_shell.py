"""The shell at a real terminal, and the help that is made from the command line."""
import os
import pty
import re
import select
import subprocess

from harness import DECANT, Test, eventually
from servers import program

STREAM = "CREATE STREAM motes (ts TIME, id KEY, temperature REAL) REPLAY;"


class Terminal:
    def __init__(self, test, daemon):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.execve(DECANT, [DECANT, "shell", daemon.server],
                      {**os.environ, "XDG_STATE_HOME": str(test.folder), "TERM": "dumb"})
        test.addCleanup(os.close, self.descriptor)
        self.type("", "decant> ")

    def type(self, keys, expected):
        os.write(self.descriptor, keys.encode())
        seen = b""

        def has_come():
            nonlocal seen
            if select.select([self.descriptor], [], [], 0)[0]:
                seen += os.read(self.descriptor, 65536)
            return re.search(expected, seen.decode(errors="replace"), re.DOTALL)

        try:
            eventually(has_come)
        except AssertionError:
            raise AssertionError(f"after {keys!r} came only {seen!r}") from None

    def leave(self):
        os.write(self.descriptor, b"quit\n")
        return os.waitpid(self.pid, 0)[1]


class Shell(Test):
    def test_completion_history_tables_and_a_tail(self):
        daemon = self.serve(STREAM)
        daemon.feed("motes,id=a temperature=21.5 1\n")
        terminal = Terminal(self, daemon)
        terminal.type("cre\t query q as from mot\t\n", r"\.\.\.> $")
        terminal.type("where tempe\t > 0;\n", "ok.*decant> $")
        terminal.type("drop stream\x03", "decant> $")
        terminal.type("tail motes since 1h;\n", "21.5")
        terminal.type("\x03", "decant> $")
        terminal.type("show queries;\n", r"name +source +emitted.*\n-+ +-+.*\nq +motes +0.*decant> $")
        self.assertEqual(terminal.leave(), 0)
        self.assertEqual([(self.folder / name).stat().st_mode & 0o077 for name in ("decant", "decant/history")], [0, 0])
        terminal = Terminal(self, daemon)
        terminal.type("\x10\n", r"q +motes +0.*decant> $")
        self.assertEqual(terminal.leave(), 0)

    def test_from_a_pipe_it_goes_on_after_an_error_and_then_fails(self):
        done = self.decant("shell", self.serve(STREAM).server, stdin="EXPLAIN mots;\nSHOW\nSTREAMS", status=1)
        self.assertIn("did you mean 'motes'", done.stderr)
        self.assertRegex(done.stdout, r"\nmotes +0 +0")


class Help(Test):
    def test_each_command_has_examples_and_a_place_in_the_man_page(self):
        commands = re.findall(r"(?m)^  ([a-z]+) ", self.decant("--help").stdout)
        self.assertGreater(len(commands), 10)
        page = subprocess.run([program("groff"), "-man", "-ww", "-Tascii", "-P-cbou"], text=True, capture_output=True,
                              input=self.decant("manual").stdout)
        self.assertEqual(page.stderr, "")
        for command in commands:
            example = self.decant(command, "--help").stdout.split("Examples:\n")[1].splitlines()[0].strip()
            self.assertIn(f"decant {command}", example)
            self.assertIn(example, page.stdout)

    def test_completions(self):
        scripts = {shell: self.write(shell, self.decant("completion", shell).stdout)
                   for shell in ("bash", "zsh", "fish")}
        for words, expected in (("t", "tail tune test"), ("run --as", "--as-arrived"), ("tail --format c", "csv")):
            script = (f". {scripts['bash']}; COMP_WORDS=(decant {words}); COMP_CWORD={len(words.split())}; _decant;"
                      "echo ${COMPREPLY[*]}")
            self.assertEqual(subprocess.check_output(["bash", "-c", script], text=True).strip(), expected)
        subprocess.run([program("zsh"), "-n", scripts["zsh"]], check=True)
        offered = subprocess.check_output([program("fish"), "--no-config", "-c",
                                           f"source {scripts['fish']}; complete -C 'decant tail --format c'"],
                                          text=True)
        self.assertEqual(offered.split()[0], "csv")
