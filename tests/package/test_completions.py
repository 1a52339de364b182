"""Each shell at a terminal: what a line has become after the Tab key."""
import os
import pty
import select
import subprocess

from scratch import SHARE, ScratchTest

# Each makes Ctrl-T print the line between two marks, and empty it.
SHELLS = {
    "bash": (["bash", "--norc"], f"""source {SHARE}/bash-completion/completions/licol
bind -x '"\\C-t": printf "<%s%s%s>\\n" "<" "$READLINE_LINE" ">"; READLINE_LINE='"""),
    "zsh": (["zsh", "-f"], f"""fpath+=({SHARE}/zsh/vendor-completions); autoload compinit; compinit -uD; bindkey -e
tell() {{ printf '<%s%s%s>\\n' '<' $BUFFER '>'; BUFFER= }}; zle -N tell; bindkey '^T' tell"""),
    "fish": (["fish", "--no-config"], f"""source {SHARE}/fish/vendor_completions.d/licol.fish; set fish_autosuggestion_enabled 0
fish_default_key_bindings; bind \\ct 'printf "<%s%s%s>\\n" "<" (commandline) ">"; commandline ""'"""),
}


class Completions(ScratchTest):
    def await_marked(self, terminal):
        screen = b""
        while b">>" not in screen.partition(b"<<")[2]:
            self.assertTrue(select.select([terminal], [], [], 30)[0], screen)
            screen += os.read(terminal, 4096)
        return screen.partition(b"<<")[2].partition(b">>")[0].decode().strip()

    def test_commands_options_and_their_words(self):
        self.output_of("mkdir folder; touch file.toml; licol run -- touch made")
        run = self.output_of("licol runs").splitlines()[-1].split()[0]
        cases = {
            "licol rep": "licol report",
            "licol policy sug": "licol policy suggest",
            "licol wrap cl": "licol wrap claude",
            "licol run --fail": "licol run --fail-on-refusal",
            "licol run --profile rea": "licol run --profile read-only",
            "licol agent --json --mode au": "licol agent --json --mode auto",
            "licol report --format=ot": "licol report --format=otlp",
            "licol run -C f": "licol run -C folder/",
            "licol run --net diff --policy fi": "licol run --net diff --policy file.toml",
            "licol policy check fi": "licol policy check file.toml",
            "licol eval --trust-s": "licol eval --trust-suite",
            "licol why wr": "licol why write",
            "licol undo -- ke": "licol undo -- kept",
            "licol diff 2": f"licol diff {run}",
        }
        for name, (command, setup) in SHELLS.items():
            (self.home / "setup").write_text(setup)
            terminal, inner = pty.openpty()
            self.addCleanup(os.close, terminal)
            shell = self.enterContext(subprocess.Popen(["setsid", "--ctty", *command], cwd=self.project, stdin=inner,
                                                       stdout=inner, stderr=inner, env=self.variables | {"TERM": "xterm"}))
            self.addCleanup(shell.kill)
            os.close(inner)
            os.write(terminal, b"source ~/setup; printf '<%s>\\n' '<ready>'\n")
            self.assertEqual(self.await_marked(terminal), "ready")
            for typed, completed in cases.items():
                with self.subTest(shell=name, typed=typed):
                    os.write(terminal, typed.encode() + b"\t\x14")
                    self.assertEqual(self.await_marked(terminal), completed)
