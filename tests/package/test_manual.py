"""The manual's examples run, and its links lead somewhere."""
import json
import re
import tomllib

from scratch import SOURCE, ScratchTest
from test_schema import VALIDATOR

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
PROJECT = {
    "Makefile": "test:\n\ttrue\n",
    "package.json": json.dumps({"scripts": {"test": "true", "dev": "true"}}),
    "train.py": "",
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(rm -rf:*)"]}}),
}


def examples(language):
    return [(page.name, block) for page in PAGES for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())]


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in re.findall(r"(?m)^#+ (.*)", page.read_text())}


class Manual(ScratchTest):
    def test_each_command_line_works(self):
        self.serve_model([{"say": "Done."}] * 3)
        for name, text in PROJECT.items():
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).write_text(text)
        self.output_of(f"mkdir ~/datasets; cp -r {SOURCE}/examples .; git remote add origin .")
        lines = [(page, line) for page, block in examples("sh") for line in block.splitlines() if line.startswith("licol ")]
        self.assertGreater(len(lines), 15)
        self.output_of("chown -R 65534:65534 ~")
        for page, line in lines:
            with self.subTest(page=page, line=line):
                self.output_of(line, typed="hello\n", SUDO_UID="65534", SUDO_GID="65534")
            (self.project / "licol.toml").unlink(missing_ok=True)

    def test_each_policy_plan_and_suite_is_accepted(self):
        self.serve_model([{"say": "Done."}] * 9)
        self.output_of(f"cp -r {SOURCE}/examples/eval/* .; mkdir -p ~/.config/licol/profiles; touch ~/.config/licol/profiles/my-server.toml")
        for page, block in examples("toml"):
            with self.subTest(page=page, block=block):
                (self.project / "example.toml").write_text(block)
                if "[[task]]" in block:
                    self.assertIn("careful+fix-mean+1", self.output_of("licol eval example.toml --list --trust-suite --model m"))
                elif "[[step]]" in block:
                    self.output_of("licol trust --yes --plan example.toml")
                elif block.startswith("# /etc/licol/"):
                    VALIDATOR.validate(tomllib.loads(block))
                    path = block.split()[1]
                    self.output_of(["unshare", "--mount", "sh", "-ec",
                                    f"mount -t tmpfs none /etc; install -D example.toml {path}; licol policy check {path}"])
                else:
                    VALIDATOR.validate(tomllib.loads(block))
                    self.output_of("licol policy check example.toml", SSH_AUTH_SOCK="/run/agent")

    def test_each_link_has_its_file_and_heading(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))
