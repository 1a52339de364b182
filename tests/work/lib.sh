# shellcheck shell=bash
# What the projects share. Each defines `set_up`, which runs outside, and `work`, which runs outside, in a live run, in
# a stage and outside again, with $round from 1 to 4. It must print the same each time.
#
# The registry is $registry. It serves $SERVED/private, and only with $token.
set -euo pipefail
export round=${2-0} registry=https://web.test/private token=made-up-registry-token-0123456789

commit() {
    git add -A
    git commit -qm "$1"
    git status --porcelain
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# publish_to_npm NAME FOLDER
publish_to_npm() {
    local manifest
    mkdir -p "$SERVED/private/npm"
    tar czf "$SERVED/private/npm/$1.tgz" -C "$2" --transform 's/^\./package/' .
    manifest=$(jq --arg url "$registry/npm/$1.tgz" --arg sum "$(sha1sum <"$SERVED/private/npm/$1.tgz" | cut -c-40)" \
        '.dist = {tarball: $url, shasum: $sum} | del(.devDependencies)' "$2/package.json")
    jq '{name, "dist-tags": {latest: .version}, versions: {(.version): .}}' <<<"$manifest" >"$SERVED/private/npm/$1"
}

set_up_node() {
    local name
    for name in greet1 greet2 greet3 greet4; do
        mkdir -p "$SERVED/$name/.vscode"
        echo '{}' >"$SERVED/$name/.vscode/settings.json"
        echo "module.exports = 'hello'" >"$SERVED/$name/index.js"
        echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" >"$SERVED/$name/package.json"
        publish_to_npm "$name" "$SERVED/$name"
    done
    publish_to_npm husky "$TOOLS/node_modules/husky"
    printf 'registry=%s/npm/\n%s/npm/:_authToken=%s\nalways-auth=true\naudit=false\nupdate-notifier=false\n' "$registry" "${registry#https:}" "$token" >~/.npmrc
    printf 'node_modules\ndist\n.env\n' >.gitignore
    echo 'API_KEY=made-up-key-0123456789' >.env
    cat >package.json <<'END'
{"name": "app", "version": "1.0.0", "private": true, "devDependencies": {"husky": "^9"}, "scripts": {
  "prepare": "husky", "build": "mkdir -p dist && grep -c API_KEY .env >dist/keys", "test": "node test.js"}}
END
    echo "console.log(require('greet' + process.env.round))" >test.js
    mkdir .husky
    echo 'echo the hook has run' >.husky/pre-commit
}

# work_with_node INSTALL ADD RUN
work_with_node() {
    # shellcheck disable=SC2086 # Each is several words.
    { quietly $1; quietly $2 "greet$round"; quietly $3 build; $3 test; }
    cat dist/keys
    commit "round $round" 2>&1
}

set_up_python() {
    local name wheel
    for name in greet1 greet2 greet3 greet4; do
        wheel=$name-1.0-py3-none-any.whl
        mkdir -p "$SERVED/private/simple/$name" "$SERVED/$name/$name-1.0.dist-info"
        (
            cd "$SERVED/$name"
            printf 'def main():\n    print("hello")\n' >"$name.py"
            printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' "$name" >"$name-1.0.dist-info/METADATA"
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$name-1.0.dist-info/WHEEL"
            printf '[console_scripts]\n%s = %s:main\n' "$name" "$name" >"$name-1.0.dist-info/entry_points.txt"
            : >"$name-1.0.dist-info/RECORD"
            python3 -m zipfile -c "$SERVED/private/simple/$name/$wheel" ./*
            cd "$SERVED/private/simple/$name"
            echo "<!DOCTYPE html><a href=\"$wheel#sha256=$(sha256sum "$wheel" | cut -c-64)\">$wheel</a>" >index.html
        )
    done
    printf '.venv\n__pycache__\n' >.gitignore
    printf '[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">=3.9"\ndependencies = []\n' >pyproject.toml
    printf 'import os\n__import__("greet" + os.environ["round"]).main()\n' >check.py
}

set_up_java() {
    local folder=$SERVED/private/maven name
    mkdir -p "$folder" src/main/java
    for name in greet1 greet2 greet3 greet4; do
        mkdir -p "$folder/made/$name/1.0" "$SERVED/$name"
        echo "public class Greet { public static final String TEXT = \"hello\"; }" >"$SERVED/$name/Greet.java"
        echo "<project><modelVersion>4.0.0</modelVersion><groupId>made</groupId><artifactId>$name</artifactId><version>1.0</version></project>" \
            >"$folder/made/$name/1.0/$name-1.0.pom"
        [[ -f $SERVED/greet.jar ]] || { javac "$SERVED/$name/Greet.java"; jar cf "$SERVED/greet.jar" -C "$SERVED/$name" Greet.class; }
        cp "$SERVED/greet.jar" "$folder/made/$name/1.0/$name-1.0.jar"
    done
    echo 'public class App { public static void main(String[] words) { System.out.println(Greet.TEXT); } }' >src/main/java/App.java
    # Outside, Java takes no authority from a variable, and its home from the account.
    quietly keytool -importcert -noprompt -file "$SSL_CERT_FILE" -keystore ~/roots.jks -storepass secret
    printf 'target\nbuild\n.gradle\n' >.gitignore
}

# For a JVM outside the jail.
java_options() {
    [[ $round == 2 ]] || echo "-Duser.home=$HOME -Djavax.net.ssl.trustStore=$HOME/roots.jks -Djavax.net.ssl.trustStorePassword=secret"
}
