"""The JSON Schema agrees with licol's own reader."""
import json
import re
import tomllib

import jsonschema
from scratch import SHARE, SOURCE, ScratchTest

SCHEMA = json.loads((SHARE / "licol/policy.schema.json").read_text())
VALIDATOR = jsonschema.Draft201909Validator(SCHEMA)


def tables(name="", table=SCHEMA):
    yield name, table["properties"]
    for key, inner in table["properties"].items():
        if "properties" in inner:
            yield from tables(f"{name}.{key}".lstrip("."), inner)


class Schema(ScratchTest):
    def complaint_about(self, policy):
        (self.home / "tried.toml").write_text(policy)
        checked = self.start(["licol", "policy", "check", self.home / "tried.toml"])
        # The schema is for the administrator's files too.
        if "only the administrator sets" not in checked.stderr:
            is_valid = VALIDATOR.is_valid(tomllib.loads(policy))
            self.assertEqual(is_valid, checked.returncode == 0, policy + checked.stderr)
        return checked.stderr

    def test_it_accepts_the_stock_profiles(self):
        VALIDATOR.check_schema(SCHEMA)
        for profile in (SOURCE / "profiles").iterdir():
            VALIDATOR.validate(tomllib.loads(profile.read_text()))

    def test_each_table_has_the_keys_that_licol_lists(self):
        for name, keys in tables():
            complaint = self.complaint_about((f"[{name}]\n" if name else "") + "zzzzzzzzzzzzzzzzzzzz = 1")
            listed = set(re.findall(r"\w+", complaint.partition(" are ")[2])) - {"and", "NAME"}
            own = {key for key in keys if not name or "properties" not in keys[key]}
            with self.subTest(table=name):
                self.assertEqual(listed - {"tool"}, own)

    def test_both_judge_each_keys_values_alike(self):
        for name, keys in tables():
            for key, rule in keys.items():
                values = [*rule.get("enum", []), True, [True]]
                values += [rule[end] + past for end in ("minimum", "maximum") if end in rule for past in (-1, 0, 1)]
                for value in values:
                    with self.subTest(table=name, key=key, value=value):
                        self.complaint_about((f"[{name}]\n" if name else "") + f"{key} = {json.dumps(value)}")
