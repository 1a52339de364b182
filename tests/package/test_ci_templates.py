"""The steps of the GitHub Action and of the GitLab template, run as their runners document it."""
import json
import re
from html.parser import HTMLParser

import yaml
from scratch import SOURCE, ScratchTest
from test_manual import examples

ACTION = SOURCE / "packaging/github"
FILES = ["journal.jsonl", "patch.diff", "report.html", "summary.json"]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names = set()
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)


class Action(ScratchTest):
    def use(self, inputs, folder=ACTION):
        """Returns how the jail's step ended. Installing is left to tests/release."""
        action = yaml.safe_load((folder / "action.yml").read_text())
        self.assertLessEqual(set(inputs), set(action["inputs"]))
        self.known = {f"inputs.{name}": inputs.get(name, spec.get("default", "")) for name, spec in action["inputs"].items()}
        temporary = self.home / "runner"
        temporary.mkdir(exist_ok=True)
        ended = {}
        for step in action["runs"]["steps"]:
            if "id" not in step or (ended and "steps.jail.outputs.output" not in self.known):
                continue
            files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY")}
            for file in files.values():
                file.write_text("")
            variables = {name: re.sub(r"\$\{\{ (\S+) }}", lambda found: self.known[found[1]], text) for name, text in step["env"].items()}
            ended[step["id"]] = self.start(step["run"], GITHUB_ACTION_PATH=folder, RUNNER_TEMP=temporary, **files, **variables)
            for line in files["GITHUB_OUTPUT"].read_text().splitlines():
                name, _, value = line.partition("=")
                self.known[f"steps.{step['id']}.outputs.{name}"] = value
            self.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        if "summary" in ended:
            self.assertEqual(ended["summary"].returncode, 0, ended["summary"].stderr)
        self.status = self.known.get("steps.summary.outputs.status")
        return ended["jail"]

    def test_a_script_runs_and_is_summed_up(self):
        ended = self.use({"run": "echo new >kept\necho \"$A|$B\"\ntouch .envrc || true\n",
                          "options": "# checks\r\n  --verify grep new kept \r\n\r\n--env=A=a  b\r\n--env 'B=$HOME'\r\n--no-project\n--verify true --profile ci"})
        self.assertEqual((ended.returncode, ended.stdout, self.status), (0, "a  b|$HOME\n", "passed"), ended.stderr)
        for told in ("### licol: passed", "exit 0: grep new kept", "<pre>\nkept\n</pre>", "project/.envrc"):
            self.assertIn(told, self.summary)
        self.assertEqual(self.output_of(["ls", self.known["steps.jail.outputs.output"]]).split(), FILES)

    def test_a_signed_folder_verifies_here_and_with_in_totos_libraries(self):
        key = self.output_of("openssl genpkey -algorithm ed25519")
        (self.home / "public.pem").write_text(self.output_of("openssl pkey -pubout", key))
        ended = self.use({"run": "echo new >kept; env", "options": "--verify grep new kept", "signing-key": key})
        self.assertEqual((ended.returncode, self.status), (0, "passed"), ended.stderr)
        self.assertNotIn(key.split("\n")[1], ended.stdout)
        output = self.known["steps.jail.outputs.output"]
        self.assertIn("passed: grep new kept", self.output_of(f"licol verify {output} --key ~/public.pem --commit $(git rev-parse HEAD)"))
        check = ["/var/tmp/licol-tools/bin/python", SOURCE / "tests/package/read_attestation.py", output, self.home / "public.pem"]
        self.assertEqual(self.output_of(check).split(), [*FILES, self.output_of("git rev-parse HEAD").strip()])
        self.output_of("openssl genpkey -algorithm ed25519 | openssl pkey -pubout >~/public.pem")
        self.assertIn("VerificationError", self.start(check).stderr)

    def test_a_refusal_fails_the_job_if_asked(self):
        ended = self.use({"run": "touch .envrc || true", "fail-on-refusal": "True"})
        self.assertEqual((ended.returncode, self.status), (126, "refused"))

    def test_the_summary_names_the_remedy_for_a_checkouts_token(self):
        self.output_of("git config http.https://forge.test/.extraheader 'AUTHORIZATION: basic bWFkZS11cA=='")
        self.assertEqual((self.use({"run": "true"}).returncode, self.status), (125, "refused"))
        self.assertIn("persist-credentials: false", self.summary)

    def test_a_jail_writes_no_markup_no_output_and_no_script_of_a_later_step(self):
        self.output_of(["cp", "-r", ACTION, "action"])
        ended = self.use({"run": """echo ::error::hi; mkdir '<'; touch '</pre><img src=x>' $'a\\n\\n# b\\nstatus=x'
echo 'touch ~/escaped' >>action/summarize; seq 60 | sed s/^/z/ | xargs touch"""}, self.project / "action")
        self.assertEqual((ended.returncode, ended.stdout, self.status), (0, ": :error::hi\n", "passed"), ended.stderr)
        self.assertEqual(Tags(self.summary).names, {"pre"})
        self.assertIn("&lt;/pre&gt;&lt;img src=x&gt;\n", self.summary)
        self.assertIn("and 13 more", self.summary)
        self.assertNotIn("\n# b", self.summary)
        self.assertFalse((self.home / "escaped").exists())

    def test_the_manuals_workflow_and_a_harness(self):
        self.serve_model([{"shell": "echo fixed >kept"}, {"say": "Done."}])
        (self.project / "Makefile").write_text("test:\n\tgrep fixed kept\n")
        workflow = next(yaml.safe_load(block) for _, block in examples("yaml") if "runs-on" in block)
        (inputs,) = [step["with"] for job in workflow["jobs"].values() for step in job["steps"] if "licol" in step.get("uses", "")]
        for given in ({name: str(value) for name, value in inputs.items()},
                      {"harness": "pi", "arguments": "--model\nopenai/gpt-5\n-p\nfix it\n", "options": "--verify make test"}):
            (self.project / "kept").write_text("broken")
            ended = self.use(given)
            self.assertEqual((ended.returncode, self.status), (0, "passed"), ended.stderr)
            self.assertEqual("Tokens: " in self.summary, "task" in given)

    def test_bad_inputs_are_explained(self):
        for inputs, cause in (({}, "exactly one"), ({"run": "true", "task": "a"}, "exactly one"),
                              ({"run": "true", "sudo": "yes"}, "true or false"),
                              ({"run": "true", "arguments": "-p"}, "for a harness"),
                              ({"run": "true", "options": "example.org"}, "starts with an option"),
                              ({"run": "true", "options": "--net a.test --net b.test"}, "a line of its own")):
            ended = self.use(inputs)
            self.assertEqual(ended.returncode, 125)
            self.assertIn(cause, ended.stderr)


class Template(ScratchTest):
    def test_the_manuals_job_loses_the_token_and_leaves_the_artifacts(self):
        template = yaml.safe_load((SOURCE / "packaging/gitlab/licol.gitlab-ci.yml").read_text())
        job = next(yaml.safe_load(block) for _, block in examples("yaml") if "extends" in block)["test"]
        job = template[job["extends"]] | job
        token = "glcbt-made-up-0123456789"
        self.variables |= job["variables"] | {"CI_JOB_TOKEN": token, "CI_PROJECT_URL": "https://forge.test/a"}
        (self.project / "Makefile").write_text("test:\n\t@cat .git/config; env; printf 'section_start:1:a\\r'\n")
        self.output_of(f"git remote add origin https://gitlab-ci-token:{token}@forge.test/a.git")
        self.assertIn("holds the checkout's token", self.start("\n".join(job["script"])).stderr)
        log = self.output_of("\n".join(job["before_script"] + job["script"]))
        self.assertIn("url = https://forge.test/a.git", log)
        self.assertNotIn(token, log)
        self.assertIn("section_start :1:a", log)
        (folder,) = job["artifacts"]["paths"]
        self.assertEqual(json.loads((self.project / folder / "summary.json").read_text())["status"], "passed")
